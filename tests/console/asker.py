"""A stand-in agent: asks about each argument in Claude Code's dialog, and then idles.

Between keys it reads the file `cue`: `withdraw` takes the question back, and anything else becomes its command.
It ignores answers about `touch deaf`.
"""

import os
import select
import sys
import tty
from pathlib import Path

from views.demo.stand_in import dialog, draw


def ask(history: list[str], command: str) -> str:
    cue = Path("cue")
    while True:
        draw(history, dialog("Bash command", "Run it", command))
        while not cue.exists():
            if select.select([0], [], [], 0.02)[0] and (key := os.read(0, 1)) and command != "touch deaf":
                return f"{'ran' if key == b'1' else 'skipped'} {command}"
        command = cue.read_text()
        cue.unlink()
        if command == "withdraw":
            return "changed my mind"


tty.setraw(0)
history = [os.environ.get("GREETING", "")]
for command in sys.argv[1:]:
    history.append(ask(history, command))
    draw(history, [])
    select.select([], [], [], 0.2)
draw(history, ["idle"])
while os.read(0, 1):
    pass
