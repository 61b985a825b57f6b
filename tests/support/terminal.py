"""A person's terminal, for tests to type into and look at."""

import os
import re
import select
import subprocess
import termios
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from support.stock_screen import StockScreen

PATIENCE = 60.0  # seconds; only a failing test waits this long
_POLL = 0.02


class Terminal:
    """Runs a command with a real PTY as its controlling terminal. Use it in a `with` block."""

    def __init__(
        self,
        command: Sequence[object],
        *,
        columns: int = 100,
        rows: int = 30,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`env` adds to this process's environment."""
        # Our copy of the slave keeps the terminal's modes readable after the command has ended.
        self._master, self._slave = os.openpty()
        os.set_blocking(self._master, False)
        termios.tcsetwinsize(self._master, (rows, columns))
        self.initial_attributes = self.attributes
        self._screen = StockScreen(columns, rows, self.send)
        self._raw = bytearray()
        self._keys = bytearray()
        self._lock = threading.RLock()
        self._ended = threading.Event()
        self._closed = threading.Event()
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [str(word) for word in command],
            cwd=cwd,
            env={**inherited, "TERM": "xterm-256color", **(env or {})},
            preexec_fn=lambda: os.login_tty(self._slave),
        )
        self._pump = threading.Thread(target=self._exchange, daemon=True)
        self._pump.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def text(self) -> str:
        """The screen's rows, without trailing blanks."""
        with self._lock:
            return self._screen.text

    @property
    def raw(self) -> bytes:
        with self._lock:
            return bytes(self._raw)

    @property
    def attributes(self) -> list[Any]:
        """The terminal's modes, as `termios.tcgetattr` gives them."""
        return termios.tcgetattr(self._master)

    def send(self, keys: str | bytes) -> None:
        """Types the keys, in one write if the terminal has room for them."""
        with self._lock:
            self._keys += keys.encode() if isinstance(keys, str) else keys
            self._write_keys()

    def resize(self, columns: int, rows: int) -> None:
        with self._lock:
            self._screen.resize(rows, columns)
            termios.tcsetwinsize(self._master, (rows, columns))

    def wait_for(self, text: str | re.Pattern[str], timeout: float = PATIENCE) -> None:
        pattern = re.compile(re.escape(text)) if isinstance(text, str) else text
        self.wait_until(lambda: pattern.search(self.text), f"{text!r} on the screen", timeout)

    def wait_until(self, condition: Callable[[], object], what: str = "a condition", timeout: float = PATIENCE) -> None:
        """Fails, showing the screen, when the time is up or the command has ended without meeting the condition."""
        deadline = time.monotonic() + timeout
        while True:
            last_chance = self._ended.is_set() or time.monotonic() > deadline
            if condition():
                return
            if last_chance:
                status = self.process.returncode
                state = "is running" if status is None else f"exited with {status}"
                raise AssertionError(f"Waited in vain for {what}. The command {state}. Its screen:\n{self.text}")
            time.sleep(_POLL)

    def wait(self, timeout: float = PATIENCE) -> int:
        """The exit status (minus the signal, if one ended the command), once all output has been read."""
        self.wait_until(self._ended.is_set, "the command to end", timeout)
        return self.process.returncode

    def close(self) -> None:
        """Hangs up, as closing the window does, and kills the command if it outlives that."""
        if self._closed.is_set():
            return
        self._closed.set()
        self._pump.join()
        os.close(self._slave)
        os.close(self._master)
        try:
            self.process.wait(5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _exchange(self) -> None:
        while not self._closed.is_set():
            exited = self.process.poll() is not None
            select.select([self._master], [self._master] if self._keys else [], [], _POLL)
            output = self._read()
            with self._lock:
                self._raw += output
                self._screen.feed(output)
                self._write_keys()
            if exited and not output:
                self._ended.set()

    def _read(self) -> bytes:
        try:
            return os.read(self._master, 1 << 16)
        except OSError:  # nothing yet, or the terminal was revoked as its session ended
            return b""

    def _write_keys(self) -> None:
        try:
            if self._keys:
                del self._keys[: os.write(self._master, self._keys)]
        except BlockingIOError:
            pass
        except OSError:  # nobody is left to read them
            self._keys.clear()
