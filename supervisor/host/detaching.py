"""Runs a host in the background, with no terminal."""

import os
from collections.abc import Callable
from typing import NoReturn

import msgspec

from journal.errors import InputError, JournalError
from supervisor.host.process import CannotStart
from supervisor.recorder import storable

_FAILED = 125


class Report(msgspec.Struct):
    status: int
    text: str  # the session's id, or what went wrong
    notice: str = ""


def detach(host: Callable[[Callable[[str, str], None]], object]) -> Report:
    """Calls `host` in a daemon, with a function to call once it has started."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        _daemon(host, writing)
    os.close(writing)
    with open(reading, "rb") as pipe:
        line = pipe.readline()
    os.waitpid(child, 0)
    return msgspec.json.decode(line, type=Report) if line else Report(_FAILED, "the supervisor died as it started")


def _daemon(host: Callable[[Callable[[str, str], None]], object], pipe: int) -> NoReturn:
    def report(status: int, text: str, notice: str = "") -> None:
        os.write(pipe, msgspec.json.encode(Report(status, storable(text), storable(notice))) + b"\n")

    try:
        os.setsid()
        if os.fork() == 0:  # no longer a session leader, so no terminal can become its own
            null = os.open(os.devnull, os.O_RDWR)
            for descriptor in range(3):
                os.dup2(null, descriptor)
            host(lambda session, notice: report(0, session, notice))
    except CannotStart as error:
        report(error.status, str(error))
    except (JournalError, OSError) as error:
        report(2 if isinstance(error, InputError) else _FAILED, str(error))
    finally:
        os._exit(0)
