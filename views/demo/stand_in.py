"""Asks for permission in the way that Claude Code does, and runs nothing."""

import os
import sys
import time
import tty

STEPS = (
    ("Bash command", "See what changed", "git status"),
    ("Bash command", "Run the tests", "pytest -q tests/"),
    ("Tool use", "tracker — Delete Issue Tool: (MCP)", 'id: "4711"'),
    ("Bash command", "Clear out old builds", "rm -rf ~/builds"),
    ("Bash command", "Publish the release", "GITHUB_TOKEN=ghp_" + "0nlyAnExampleT0ken" * 2 + " make release"),
)


def draw(history: list[str], dialog: list[str]) -> None:
    sys.stdout.write("\x1b[H\x1b[2J" + "\r\n".join(["\x1b[1mStand-in agent\x1b[0m", "", *history, "", *dialog]))
    sys.stdout.flush()


def dialog(title: str, description: str, subject: str) -> list[str]:
    columns = os.get_terminal_size().columns
    dashes = f"\x1b[38;5;239m{'╌' * columns}\x1b[0m"
    return [
        f"\x1b[38;5;153m{'─' * columns}\x1b[0m",
        f" \x1b[1;38;5;153m{title}\x1b[0m",
        f" {description}",
        *(dashes, f" {subject}", dashes),
        " Do you want to proceed?",
        " \x1b[38;5;153m❯ 1. Yes\x1b[0m",
        "   2. Yes, and don't ask again in this project",
        "   3. No",
        "",
        " \x1b[2mtab to amend · esc to cancel\x1b[0m",
    ]


def main() -> None:
    tty.setraw(0)
    history: list[str] = []
    for step in STEPS:
        draw(history, dialog(*step))
        allowed = os.read(0, 1) in (b"1", b"2")
        history.append(f"\x1b[32m●\x1b[0m {step[1]}: done" if allowed else f"\x1b[31m●\x1b[0m {step[1]}: refused")
        draw(history, [])
        time.sleep(0.15)


if __name__ == "__main__":
    main()
