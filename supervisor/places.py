"""Where things are kept: the XDG directories, on macOS too, and never the working directory."""

from pathlib import Path

from platformdirs.unix import Unix

_DIRECTORIES = Unix("agent-journal")


def default_journal() -> Path:
    return _DIRECTORIES.user_data_path / "journal.db"


def default_config() -> Path:
    return _DIRECTORIES.user_config_path / "config.toml"


def signing_key() -> Path:
    return _DIRECTORIES.user_data_path / "signing.key"
