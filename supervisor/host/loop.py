"""The PTY loop. Output goes to the person first, and is looked at afterwards."""

import codecs
import math
import os
import select
import signal
from collections.abc import Callable
from contextlib import suppress

from supervisor.desk import Decider
from supervisor.host.gate import Gate
from supervisor.host.keyboard import Keyboard
from supervisor.host.process import Agent
from supervisor.host.terminal import Terminal
from supervisor.host.writer import Writer
from supervisor.pipeline import Pipeline
from supervisor.terminal import keys, queries
from supervisor.terminal.modes import undo_modes
from supervisor.terminal.tokens import Aligner

_FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_READ = 65536
_BACKLOG = 1 << 18  # bytes for either side, beyond which the other is made to wait
# Nothing announces a change of terminal mode, so it is looked for after output and keys, and never while idle.
_MODE_CHECKS = (0.004, 0.05, 0.3, 1.0)


class Host:
    def __init__(
        self,
        agent: Agent,
        terminal: Terminal,
        pipeline: Pipeline,
        writer: Writer,
        clock: Callable[[], float],
        user: str,
    ) -> None:
        self._agent, self._terminal, self._pipeline, self._writer, self._clock = (
            agent,
            terminal,
            pipeline,
            writer,
            clock,
        )
        self._person = Decider("person", "terminal", user)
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
        self._active = 0.0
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
            return self._exit_code
        finally:
            self._restore_terminal()

    def _turn(self) -> None:
        terminal, gate, agent = self._terminal, self._gate, self._agent
        paused = [agent.fd] * (len(terminal.unwritten) > _BACKLOG) + [terminal.input] * (gate.backlog > _BACKLOG)
        writing = [terminal.output] * bool(terminal.unwritten) + [agent.fd] * bool(gate.unwritten)
        deadline = min(self._pipeline.deadline, gate.deadline, self._keyboard.deadline, self._mode_deadline())
        timeout = None if deadline == math.inf else max(deadline - self._clock(), 0) + 1e-6
        readable, writable, _ = select.select([fd for fd in self._readers if fd not in paused], writing, [], timeout)
        if terminal.output in writable:
            self._show(b"")
        for descriptor in readable:
            if descriptor in self._readers:
                self._readers[descriptor]()
        now = self._clock()
        if now >= self._keyboard.deadline:
            self._press(self._keyboard.flush())
        if now >= self._mode_deadline():
            self._mode_checks += 1
            self._check_mode()
        now = self._clock()
        if now >= self._pipeline.deadline:
            self._pipeline.advance(now)
        gate.pump(now)

    # Output

    def _on_output(self) -> bool:
        try:
            data = os.read(self._agent.fd, _READ)
        except BlockingIOError:
            return False
        except OSError:  # how Linux says that the other side is closed
            data = b""
        if not data:
            self._readers.pop(self._agent.fd, None)
            return False
        self._active, self._mode_checks = self._clock(), 0
        if self._terminal.interactive:
            self._show(data)
            self._pipeline.output(self._active, self._decoder.decode(data))
        else:
            self._stand_in_for_terminal(data)
        return True

    def _stand_in_for_terminal(self, data: bytes) -> None:
        now, pipeline = self._active, self._pipeline
        text = self._aligner.align(self._decoder.decode(data))
        pieces = queries.QUERY.split(text) if "\x1b" in text else [text]
        # A terminal that we do not read would send its own replies to the shell.
        self._show("".join(pieces[::2]).encode() if self._terminal.shows else data)
        for index, piece in enumerate(pieces):
            pipeline.output(now, piece)
            if index % 2 and self._gate.backlog < _BACKLOG:
                pipeline.catch_up(now)
                self._gate.unwritten += queries.reply(piece, pipeline.detector.screen).encode()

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
        return self._active + _MODE_CHECKS[self._mode_checks] if self._mode_checks < len(_MODE_CHECKS) else math.inf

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
        self._check_mode()
        self._active, self._mode_checks = self._clock(), 0
        self._pipeline.press(self._active, pressed, self._person)
        self._gate.pump(self._active)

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
        if (size := self._terminal.size()) != self._size:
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
