"""Times the console's answer to a key while sixteen sessions print without a pause. Run it as a script."""

import os
import re
import select
import statistics
import subprocess
import sys
import tempfile
import termios
import time

SESSIONS, PRESSES = 16, 100
COMMAND = [sys.executable, "-P", "-m", "views.cli"]
BUSY = r"""
import itertools, time
for n in itertools.count():
    print(f"\x1b[3{n % 6 + 1}mstep {n}\x1b[0m " + "compiling " * 8, flush=True)
    time.sleep(0.05)
"""


def read_until(terminal: int, pattern: str, seconds: float) -> bool:
    seen, until = b"", time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0 and select.select([terminal], [], [], left)[0]:
        seen = seen[-200:] + os.read(terminal, 1 << 16)
        if pattern and re.search(pattern.encode(), seen):
            return True
    return False


def delays(columns: int, rows: int) -> list[float]:
    """From writing → to reading the next pane's heavy border."""
    terminal, slave = os.openpty()
    termios.tcsetwinsize(terminal, (rows, columns))
    console, found = subprocess.Popen([*COMMAND, "console"], preexec_fn=lambda: os.login_tty(slave)), []
    try:
        assert read_until(terminal, f"{SESSIONS} sessions", 30)
        for press in range(1, PRESSES + 1):
            read_until(terminal, "", 0.03 + press % 7 / 100)
            began = time.monotonic()
            os.write(terminal, b"\x1b[C")
            assert read_until(terminal, rf"┏(?:\x1b\[[0-9;]*m)* busy{press % SESSIONS:02}", 10)
            found.append((time.monotonic() - began) * 1000)
    finally:
        console.kill()
        console.wait()
    return sorted(found)


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        os.environ |= {f"XDG_{kind}": home for kind in ("CONFIG_HOME", "DATA_HOME", "STATE_HOME", "RUNTIME_DIR")}
        os.environ |= {"AGENT_JOURNAL": f"{home}/journal.db", "TERM": "xterm-256color"}
        for inherited in ("AGENT_JOURNAL_CONFIG", "COLUMNS", "LINES"):
            os.environ.pop(inherited, None)
        started = []
        try:
            for name in (f"busy{number:02}" for number in range(SESSIONS)):
                run = [*COMMAND, "run", "--detach", "--name", name, "--", sys.executable, "-c", BUSY]
                started.append(subprocess.check_output(run, text=True).strip())
            for size in ((80, 24), (200, 50)):
                found = delays(*size)
                median, slow = statistics.median(found), found[PRESSES * 95 // 100 - 1]
                print(f"{size}: median {median:.0f} ms, 95th percentile {slow:.0f} ms, worst {found[-1]:.0f} ms")
        finally:
            subprocess.run([*COMMAND, "stop", *started])


if __name__ == "__main__":
    main()
