"""Writes to the agent without blocking, and lets an answer through only once its decision is durable."""

import math
import os
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from supervisor.desk import Keystrokes
from supervisor.host.writer import Writer
from supervisor.pipeline import Pipeline

_PATIENCE = 2.0  # seconds that an answer waits for the journal
_PATIENCE_TO_STOP = 0.5


class _Waiting(NamedTuple):
    keystrokes: Keystrokes
    needs: int  # how many entries must be durable
    until: float


class Gate:
    def __init__(self, agent: int, pipeline: Pipeline, writer: Writer, tell: Callable[[str], None]) -> None:
        self.unwritten = bytearray()
        self._agent, self._pipeline, self._writer, self._tell = agent, pipeline, writer, tell
        self._queue: deque[_Waiting] = deque()
        self._queued = 0  # characters

    @property
    def deadline(self) -> float:
        return self._queue[0].until if self._queue else math.inf

    @property
    def backlog(self) -> int:
        return len(self.unwritten) + self._queued

    def pump(self, now: float) -> None:
        outbox, writer = self._pipeline.desk.outbox, self._writer
        while outbox:
            keystrokes = outbox.popleft()
            patience = _PATIENCE_TO_STOP if keystrokes.stops else _PATIENCE
            self._queued += len(keystrokes.data)
            self._queue.append(_Waiting(keystrokes, writer.submitted if keystrokes.waits else 0, now + patience))
        while self._queue:
            keystrokes, needs, until = self._queue[0]
            durable = writer.durable >= needs
            if not (durable or keystrokes.dropped or writer.failure or now >= until):
                break
            self._queue.popleft()
            self._queued -= len(keystrokes.data)
            if keystrokes.dropped:
                continue
            if durable or keystrokes.stops:
                self._send(now, keystrokes)
            else:
                self._pipeline.catch_up(now)
                self._pipeline.desk.drop(now, keystrokes, "journal_unwritable")
                self._tell(f"an answer was not passed on: {writer.failure or 'the journal is locked'}")
        self.write()

    def _send(self, now: float, keystrokes: Keystrokes) -> None:
        if keystrokes.meaning and not keystrokes.stops:  # the screen may have moved on while the journal was written
            self._pipeline.catch_up(now)
            shown = self._pipeline.detector.shows_current()
            if keystrokes.dropped or shown is False or (shown is None and keystrokes.remote):
                self._pipeline.desk.drop(now, keystrokes, "changed")
                return
        keystrokes.sent = True
        self.unwritten += keystrokes.data.encode(errors="surrogateescape")

    def write(self) -> None:
        try:
            if self.unwritten:
                del self.unwritten[: os.write(self._agent, self.unwritten)]
        except BlockingIOError:
            pass
        except OSError:  # the agent has gone
            self.unwritten.clear()
