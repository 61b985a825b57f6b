"""Whose things are kept where: the XDG directories, on macOS too, and never the working directory."""

import os
import pwd
from functools import cache
from pathlib import Path


@cache
def user_name(uid: int) -> str:
    """From the kernel's uid, since anyone can set USER."""
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid {uid}"


def default_journal() -> Path:
    return _directory("XDG_DATA_HOME", ".local/share") / "journal.db"


def default_config() -> Path:
    return _directory("XDG_CONFIG_HOME", ".config") / "config.toml"


def hook_failure() -> Path:
    return _directory("XDG_STATE_HOME", ".local/state") / "last-hook-failure"


def cursors() -> Path:
    return _directory("XDG_STATE_HOME", ".local/state") / "otlp"


def signing_key() -> Path:
    return _directory("XDG_DATA_HOME", ".local/share") / "signing.key"


def _directory(variable: str, in_home: str) -> Path:
    """The XDG specification has a relative path ignored. platformdirs would add 15 ms to every start."""
    given = os.environ.get(variable, "").strip()
    return Path(given if os.path.isabs(given) else os.path.expanduser(f"~/{in_home}"), "agent-journal")
