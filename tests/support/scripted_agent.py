"""Asks as Claude Code does, and appends every key that it reads to a file.

scripted_agent.py LOG STEP...    a step is a command to ask about, or stuck:, changing: or brief: before one
"""

import os
import select
import sys
import time
import tty

RULE, DASHES = "─" * 100, "╌" * 100


def draw(*rows):
    os.write(1, ("\x1b[H\x1b[2J" + "\r\n".join(rows)).encode())


def ask(command):
    title = ("Tool use", "notes — Read Note Tool: (MCP)") if ": " in command else ("Bash command", "A step")
    options = (" ❯ 1. Yes", "   2. Yes, and don't ask again", "   3. No", "", " tab to amend · esc to cancel")
    draw(RULE, *(f" {row}" for row in title), DASHES, f" {command}", DASHES, " Do you want to proceed?", *options)


def read(log, timeout=None):
    if select.select([0], [], [], timeout)[0]:
        log.write(os.read(0, 1024))


def main(path, *steps):
    tty.setraw(0)
    with open(path, "ab", buffering=0) as log:
        for step in steps:
            how, _, command = (
                step.partition(":") if step.startswith(("stuck:", "changing:", "brief:")) else ("", "", step)
            )
            if how == "changing":
                ask(command.partition(";")[0])
                time.sleep(0.06)
            ask(command)
            read(log, 1.0 if how == "brief" else None)
            if how == "stuck":
                read(log)
            draw(RULE, "❯ ", RULE)
            time.sleep(0.1)
        while True:
            read(log)


if __name__ == "__main__":
    main(*sys.argv[1:])
