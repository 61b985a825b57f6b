"""A session's masked output, and the screen at any moment of it."""

import math
from collections.abc import Iterable, Iterator, Sequence

from journal import records
from journal.content import unpack_reads
from journal.errors import InputError
from journal.records import Entry
from journal.store import Journal
from supervisor.state import Session
from supervisor.terminal.asciicast import Event
from supervisor.terminal.screen import Screen


class NoTranscript(InputError):
    """The session has no content to show or replay."""


def session_entries(journal: Journal, session: Session) -> Iterator[Entry]:
    if session.content != "masked":
        why = 'was recorded with content = "none"' if session.content == "none" else "has had its content erased"
        raise NoTranscript(f"session {session.id} {why}, so it has no transcript")
    return journal.entries(session=session.id)


def reads(record: records.Output, data: bytes | None) -> list[tuple[float, str]]:
    if data is None:
        raise InputError(f"the content of record {record.seq} is missing; run `agent-journal verify`")
    return unpack_reads(data)


def events(entries: Iterable[Entry]) -> Iterator[Event]:
    """Output and sizes. The first event is the size that the session started with."""
    for record, data in entries:
        if isinstance(record, records.Output):
            yield from (Event(at, "o", text) for at, text in reads(record, data))
        elif isinstance(record, records.SessionStarted | records.Resize):
            yield Event(record.at, "r", f"{record.columns}x{record.rows}")


def size(event: Event) -> tuple[int, int]:
    columns, rows = event.data.split("x")
    return int(columns), int(rows)


def screens(transcript: Iterator[Event], times: Sequence[float]) -> Iterator[tuple[float, Screen]]:
    """The screen after all output up to and including each time, earliest first. Infinity stands for the end."""
    screen = Screen(*size(next(transcript)), scrollback=0)
    wanted, last = sorted(times, reverse=True), 0.0
    undrawn: list[str] = []
    for event in transcript:
        if event.code == "r" or len(undrawn) >= 256 or event.at > wanted[-1]:
            screen.feed("".join(undrawn))
            undrawn.clear()
        while event.at > wanted[-1]:
            yield wanted.pop(), screen
            if not wanted:
                return
        last = event.at
        if event.code == "r":
            screen.resize(*reversed(size(event)))
        else:
            undrawn.append(event.data)
    screen.feed("".join(undrawn))
    for at in reversed(wanted):
        yield (last if at == math.inf else at), screen
