"""The journal and the configuration that a program gets if it names none: those of the command line."""

import os
from pathlib import Path

from supervisor import places
from supervisor.config import Config, load_config

PathLike = str | os.PathLike[str]


def journal_at(given: PathLike | None) -> Path:
    return Path(given or os.environ.get("AGENT_JOURNAL") or places.default_journal())


def config_at(given: PathLike | None) -> Config:
    path = given or os.environ.get("AGENT_JOURNAL_CONFIG")
    return load_config(Path(path) if path else None)
