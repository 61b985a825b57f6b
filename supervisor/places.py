"""Whose things are kept where: the XDG directories, on macOS too, and never the working directory."""

import pwd
from functools import cache
from pathlib import Path

from platformdirs.unix import Unix

_DIRECTORIES = Unix("agent-journal")


@cache
def user_name(uid: int) -> str:
    """From the kernel's uid, since anyone can set USER."""
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid {uid}"


def default_journal() -> Path:
    return _DIRECTORIES.user_data_path / "journal.db"


def default_config() -> Path:
    return _DIRECTORIES.user_config_path / "config.toml"


def hook_failure() -> Path:
    return _DIRECTORIES.user_state_path / "last-hook-failure"


def signing_key() -> Path:
    return _DIRECTORIES.user_data_path / "signing.key"
