"""A row is two strings with one character for each cell, so that drawing is a slice and not a loop."""

import re
import unicodedata
from functools import lru_cache

from wcwidth import wcwidth

from supervisor.terminal.styles import PLAIN

WIDE_TAIL = "\0"  # the second cell of a wide character
# Anything outside these well-known ranges has its width looked up.
NOT_NARROW = re.compile(r"[^ -\xac\xae-\u02ff\u2010-\u2027\u2190-\u22ff\u2500-\u25fc\u2800-\u28ff]")
_FIRST_CLUSTER = 0x100000
_MAX_CLUSTERS = 4096
_MAX_CLUSTER_LENGTH = 32


@lru_cache(maxsize=4096)
def width(char: str) -> int:
    if unicodedata.category(char) == "Mc" or "\U0001f3fb" <= char <= "\U0001f3ff":
        return 2 if unicodedata.east_asian_width(char) == "W" else 1  # terminals give these cells of their own
    return 1 if "\U0001f1e6" <= char <= "\U0001f1ff" else max(int(wcwidth(char)), 0)


class Row:
    """Cells past the end of `text` are blank. A row keeps its identity as it scrolls."""

    __slots__ = ("continues", "styles", "text")

    def __init__(self, text: str = "", styles: str = "", continues: bool = False) -> None:
        self.text = text
        self.styles = styles
        self.continues = continues  # the terminal wrapped the row above into this one

    def write(self, x: int, text: str, style: str) -> None:
        old, styles, end = self.text, self.styles, x + len(text)
        if x >= len(old):
            self.text = old.ljust(x) + text
            self.styles = styles.ljust(x, PLAIN) + style * len(text)
            return
        if WIDE_TAIL in old:
            old = _part(_part(old, x), end)
        self.text = old[:x] + text + old[end:]
        self.styles = styles[:x] + style * len(text) + styles[end:]

    def erase(self, start: int, end: int, style: str) -> None:
        if style == PLAIN and end >= len(self.text):
            self.cut(start)
        elif start < end:
            self.write(start, " " * (end - start), style)

    def cut(self, x: int) -> None:
        if x < len(self.text):
            self.text, self.styles = _part(self.text, x)[:x], self.styles[:x]

    def insert(self, x: int, count: int, style: str, columns: int) -> None:
        text, styles = _part(self.text, x).ljust(x), self.styles.ljust(x, PLAIN)
        self.text, self.styles = text[:x] + " " * count + text[x:], styles[:x] + style * count + styles[x:]
        self.cut(columns)

    def delete(self, x: int, count: int) -> None:
        text = _part(_part(self.text, x), x + count)
        self.text, self.styles = text[:x] + text[x + count :], self.styles[:x] + self.styles[x + count :]


def _part(text: str, x: int) -> str:
    """Blank the wide character, if any, that a cut before cell `x` would halve."""
    return text[: x - 1] + "  " + text[x + 1 :] if x and text[x : x + 1] == WIDE_TAIL else text


class Clusters:
    """Gives a character with combining marks a one-character stand-in, from the last private-use plane."""

    def __init__(self) -> None:
        self._texts: dict[int, str] = {ord(WIDE_TAIL): ""}
        self._cells: dict[str, str] = {}

    def cell(self, text: str) -> str:
        if len(text) == 1 and ord(text) < _FIRST_CLUSTER:
            return text
        if text not in self._cells:
            if len(self._cells) >= _MAX_CLUSTERS or len(text) > _MAX_CLUSTER_LENGTH:
                return "\ufffd"
            self._texts[_FIRST_CLUSTER + len(self._cells)] = text
            self._cells[text] = chr(_FIRST_CLUSTER + len(self._cells))
        return self._cells[text]

    def text(self, cells: str) -> str:
        return cells.translate(self._texts) if self._cells else cells.replace(WIDE_TAIL, "")


def reflow(rows: list[Row], old: int, new: int, cursor_row: Row) -> list[Row]:
    """Wrap lines afresh for a new width. The cursor's line is left for the program to redraw."""
    lines: list[list[Row]] = []
    for row in rows:
        if row.continues and lines:
            lines[-1].append(row)
        else:
            lines.append([row])
    result = []
    for line in lines:
        if cursor_row in line or (len(line) == 1 and len(line[0].text.rstrip(" ")) <= new):
            for row in line:
                row.cut(new)
            result += line
            continue
        text = "".join(row.text.ljust(old) for row in line).rstrip(" ")
        styles = "".join(row.styles.ljust(old, PLAIN) for row in line)
        row, start = line[0], 0
        while True:
            end = min(start + new - (text[start + new : start + new + 1] == WIDE_TAIL), len(text))
            row.text, row.styles = text[start:end], styles[start:end]
            result.append(row)
            if end == len(text):
                break
            row, start = Row(continues=True), end
    return result
