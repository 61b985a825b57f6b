"""The PTY loop. Output goes to the person first, and is looked at afterwards."""

import codecs
import math
import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from supervisor.control.server import Server
from supervisor.desk import Decider
from supervisor.host.answering import Answering
from supervisor.host.gate import Gate
from supervisor.host.keyboard import Keyboard
from supervisor.host.process import Agent, signal_groups
from supervisor.host.requests import Requests
from supervisor.host.terminal import Terminal, fitting_size
from supervisor.host.writer import Writer
from supervisor.pipeline import Pipeline
from supervisor.terminal import keys, queries
from supervisor.terminal.modes import undo_modes
from supervisor.terminal.tokens import Aligner

_FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_READ = 65536
_BACKLOG = 1 << 18  # bytes for either side, beyond which the other is made to wait
_MAX_UNREAD_KEYS = 4 << 20  # a client is not made to wait, so beyond this it is disconnected
# Nothing announces a change of terminal mode, so it is looked for after output and keys, and never while idle.
_MODE_CHECKS = (0.004, 0.05, 0.3, 1.0)


class Parts(NamedTuple):
    """What a host is made of."""

    agent: Agent
    terminal: Terminal
    pipeline: Pipeline
    answering: Answering
    writer: Writer
    server: Server
    clock: Callable[[], float]
    journal: Path


class Host:
    def __init__(self, parts: Parts) -> None:
        agent, terminal, pipeline, self._answering, writer, self._server, self._clock, journal = parts
        self._agent, self._terminal, self._pipeline, self._writer = agent, terminal, pipeline, writer
        self.requests = Requests(self, pipeline, self._answering, writer, self._clock, journal)
        self._person = Decider("person", "terminal", pipeline.recorder.start.user)
        self._stopping: set[int] = set()
        self._kill_at = math.inf
        self._gate = Gate(agent.fd, pipeline, writer, terminal.tell)
        self._keyboard = Keyboard()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._aligner = Aligner()
        self._size = pipeline.recorder.start.columns, pipeline.recorder.start.rows
        self._signals, self._wake = os.pipe()
        self._readers: dict[int, Callable[[], object]] = {
            self._signals: self._on_signals,
            writer.progress: self._on_progress,
            agent.fd: self._on_output,
            terminal.input: self._on_input,
            agent.changes: self._on_change,
        }
        self._last_activity = 0.0
        self._mode_checks = 0
        self._failure: str | None = None
        self._watched = True
        self._exit_code: int | None = None

    def when_readable(self, descriptor: int, action: Callable[[], object]) -> None:
        def once() -> None:
            del self._readers[descriptor]
            action()

        self._readers[descriptor] = once

    def run(self) -> int:
        os.set_blocking(self._wake, False)
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)
        for number in (*_FORWARDED, signal.SIGWINCH, signal.SIGTSTP, signal.SIGCONT):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: None)
        try:
            self._terminal.take()
            self._resize()
            while self._exit_code is None:
                self._turn()
            self._drain()
            self._finish_stopping()
            return self._exit_code
        finally:
            self._restore_terminal()

    def _turn(self) -> None:
        terminal, gate, agent = self._terminal, self._gate, self._agent
        paused = [agent.fd] * (len(terminal.unwritten) > _BACKLOG) + [terminal.input] * (gate.backlog > _BACKLOG)
        reading = [fd for fd in self._readers if fd not in paused] + self._server.readers()
        writing = [terminal.output] * bool(terminal.unwritten) + [agent.fd] * bool(gate.unwritten)
        timers = (self._pipeline, gate, self._keyboard, self._answering, self.requests)
        deadline = min(self._mode_deadline(), self._kill_at, *(timer.deadline for timer in timers))
        timeout = None if deadline == math.inf else max(deadline - self._clock(), 0) + 1e-6
        readable, writable, _ = select.select(reading, writing + self._server.writers(), [], timeout)
        if terminal.output in writable:
            self._show(b"")
        for descriptor in readable:
            if descriptor in self._readers:
                self._readers[descriptor]()
        self._server.serve(readable, writable, self.requests.admit, self.requests.handle)
        if self._clock() >= deadline:  # one that was set just now is seen at the next turn
            self._on_time()
        gate.pump(self._clock())

    def _on_time(self) -> None:
        now = self._clock()
        if now >= self._keyboard.deadline:
            self._press(self._keyboard.flush())
        if now >= self._mode_deadline():
            self._mode_checks += 1
            self._check_mode()
        now = self._clock()
        if now >= self._pipeline.deadline:
            self._pipeline.advance(now)
        if now >= self._answering.deadline:
            self._answering.advance(now)
        if now >= self.requests.deadline:
            self.requests.advance()
        if now >= self._kill_at:
            self._kill_at = math.inf
            signal_groups(self._stopping, signal.SIGKILL)

    # For clients

    def is_swamped(self) -> bool:
        return self._gate.backlog > _MAX_UNREAD_KEYS

    def press(self, pressed: list[keys.Key], decider: Decider) -> None:
        self._check_mode()
        self._last_activity, self._mode_checks = self._clock(), 0
        self._pipeline.press(self._last_activity, pressed, decider)
        self._gate.pump(self._last_activity)

    def resize_for_viewer(self, columns: int, rows: int) -> None:
        """The terminal that started the session, if there is one, has the say."""
        if not self._terminal.shows:
            self._set_size(fitting_size(columns, rows))

    def stop(self, grace: float) -> None:
        self._stopping |= self._agent.groups()
        self._kill_at = min(self._kill_at, self._clock() + grace)
        for number in (signal.SIGTERM, signal.SIGCONT):
            signal_groups(self._stopping, number)

    def _finish_stopping(self) -> None:
        """The agent's children may outlast it."""
        while signal_groups(self._stopping, 0) and self._clock() < self._kill_at < math.inf:
            time.sleep(0.02)
        signal_groups(self._stopping, signal.SIGKILL)

    # Output

    def _on_output(self) -> bool:
        try:
            data = self._agent.read()
        except BlockingIOError:
            return False
        if not data:
            self._readers.pop(self._agent.fd, None)
            return False
        self._last_activity, self._mode_checks = self._clock(), 0
        if self._terminal.interactive:
            self._show(data)
            self._pipeline.output(self._last_activity, text := self._decoder.decode(data))
            if self.requests.viewers:
                self._show_viewers(queries.QUERY.sub("", self._aligner.align(text)))
        else:
            self._stand_in_for_terminal(data)
        return True

    def _stand_in_for_terminal(self, data: bytes) -> None:
        now, pipeline = self._last_activity, self._pipeline
        text = self._aligner.align(self._decoder.decode(data))
        pieces = queries.QUERY.split(text) if "\x1b" in text else [text]
        # A terminal that we do not read would send its own replies to the shell.
        self._show("".join(pieces[::2]).encode() if self._terminal.shows else data)
        if self.requests.viewers:
            self._show_viewers("".join(pieces[::2]))
        for index, piece in enumerate(pieces):
            pipeline.output(now, piece)
            if index % 2 and self._gate.backlog < _BACKLOG:
                pipeline.catch_up(now)
                self._gate.unwritten += queries.reply(piece, pipeline.detector.screen).encode()

    def _show_viewers(self, text: str) -> None:
        for viewer in self.requests.viewers:
            viewer.send(text.encode())

    def _show(self, data: bytes) -> None:
        try:
            if self._watched:
                self._terminal.show(data)
        except OSError:
            self._watched = False
            self._terminal.unwritten.clear()
            self._agent.signal(signal.SIGHUP)

    def _drain(self) -> None:
        """What the agent left running could write for ever."""
        until = self._clock() + 0.5
        while self._clock() < until and self._on_output():
            pass

    def _mode_deadline(self) -> float:
        return (
            self._last_activity + _MODE_CHECKS[self._mode_checks] if self._mode_checks < len(_MODE_CHECKS) else math.inf
        )

    def _check_mode(self) -> None:
        if mode := self._agent.mode():
            self._pipeline.set_mode(self._clock(), mode)

    # Input

    def _on_input(self) -> None:
        try:
            data = os.read(self._terminal.input, _READ)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self._press(self._keyboard.feed(self._clock(), data, careful=self._pipeline.detector.current is not None))
            return
        del self._readers[self._terminal.input]  # never Ctrl-D, which some agents take for yes
        if self._terminal.attributes:
            self._agent.signal(signal.SIGHUP)

    def _press(self, pressed: list[keys.Key]) -> None:
        if not self._terminal.interactive:
            pressed = [key for key in pressed if key.name != keys.REPORT]
        self.press(pressed, self._person)

    # Signals and the agent's life

    def _on_signals(self) -> None:
        for number in os.read(self._signals, 64):
            if number == signal.SIGWINCH:
                self._resize()
            elif number == signal.SIGCONT:
                self._terminal.take()
                self._resize()
                self._agent.signal(signal.SIGCONT)
            else:
                self._agent.signal(number)

    def _resize(self) -> None:
        if self._terminal.shows or self._terminal.attributes:
            self._set_size(self._terminal.size())

    def _set_size(self, size: tuple[int, int]) -> None:
        if size != self._size:
            self._size = size
            self._pipeline.resize(self._clock(), *size)
            self._agent.resize(*size)

    def _on_progress(self) -> None:
        os.read(self._writer.progress, 4096)
        failure = self._writer.failure
        if bool(failure) != bool(self._failure):
            self._terminal.tell(f"{failure}; nothing can be approved for now" if failure else "recording again")
        self._failure = failure

    def _on_change(self) -> None:
        change = self._agent.change()
        self._exit_code = change.exit_code
        if change.stopped_by and self._terminal.attributes:
            self._suspend()
        elif change.stopped_by == signal.SIGTSTP:  # nobody is there to type `fg`
            self._agent.signal(signal.SIGCONT)

    def _suspend(self) -> None:
        self._drain()
        self._pipeline.set_stopped(self._clock(), True)
        self._terminal.finish_writing()
        self._terminal.give_back()
        with self._writer.paused():
            handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            os.killpg(0, signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, handler)
        self._pipeline.set_stopped(self._clock(), False)
        self._terminal.take()
        self._agent.signal(signal.SIGCONT)

    def _restore_terminal(self) -> None:
        with suppress(Exception):
            self._pipeline.catch_up(self._clock())
            if self._terminal.shows:
                self._show(undo_modes(self._pipeline.detector.screen).encode())
        self._terminal.finish_writing()
        self._terminal.give_back()
