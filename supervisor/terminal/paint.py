"""Draws a screen afresh, for someone who has not seen the output that made it."""

from itertools import groupby

from supervisor.terminal.modes import redo_modes
from supervisor.terminal.rows import Row
from supervisor.terminal.screen import Screen
from supervisor.terminal.styles import PLAIN, Style


def runs(screen: Screen, row: Row) -> list[tuple[str, Style]]:
    result, x = [], 0
    for code, cells in groupby(row.styles):
        end = x + sum(1 for _ in cells)
        result.append((screen.clusters.text(row.text[x:end]), screen.palette[code]))
        x = end
    return result


def coloured_rows(screen: Screen) -> list[str]:
    """Text and colours only, so it is safe to print whatever the agent wrote."""
    return [
        "".join(style.sgr() + text for text, style in runs(screen, row)) + "\x1b[0m"
        if row.styles.strip(PLAIN)
        else screen.clusters.text(row.text)
        for row in screen.rows
    ]


def repaint(screen: Screen) -> str:
    rows = "".join(f"\x1b[{y};1H{row}" for y, row in enumerate(coloured_rows(screen), 1) if row)
    region = f"\x1b[{screen.margins.top + 1};{screen.margins.bottom + 1}r" if screen.margins else ""
    cursor = f"\x1b[{screen.cursor.y + 1};{screen.cursor.x + 1}H{screen.palette[screen.style].sgr()}"
    return "\x1b[?1049h" * screen.alternate + "\x1b[0m\x1b[H\x1b[2J" + rows + region + cursor + redo_modes(screen)
