"""Lays text out in columns. rich's tables would take a third of a second for 200 rows."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest

GAP = "  "
_NARROWEST = 4


def lay_out(rows: Sequence[Sequence[str]], room: int | None, unbroken: Collection[int]) -> Iterator[list[list[str]]]:
    """Each row as its lines of padded cells. Cells wrap to fit in `room`, short of the columns in `unbroken`."""
    widths = [max(map(_width, "\n".join(column).split("\n"))) for column in zip(*rows, strict=True)]
    if room is not None:
        widths = _narrowed(widths, room - len(GAP) * (len(widths) - 1), unbroken)
    for row in rows:
        lines = zip_longest(*map(_wrapped, row, widths), fillvalue="")
        yield [[cell + " " * (size - _width(cell)) for cell, size in zip(line, widths, strict=True)] for line in lines]


def _narrowed(widths: list[int], room: int, unbroken: Collection[int]) -> list[int]:
    """The widest columns give way first."""
    for most in range(min(max(widths), room), _NARROWEST, -1):
        if sum(size if index in unbroken else min(size, most) for index, size in enumerate(widths)) <= room:
            break
    else:
        most = _NARROWEST
    return [size if index in unbroken else min(size, most) for index, size in enumerate(widths)]


def _wrapped(text: str, size: int) -> list[str]:
    if "\n" in text:
        return [line for paragraph in text.split("\n") for line in _wrapped(paragraph, size)]
    if _width(text) <= size:
        return [text]
    lines = [""]
    for word in re.findall(r"[^ ]+ *| +", text):
        if _width(lines[-1] + word.rstrip(" ")) <= size:
            lines[-1] += word
        else:
            stem = word.rstrip(" ")
            lines[len(lines) - (not lines[-1]) :] = _chopped(stem, size)
            lines[-1] += word[len(stem) :]
    return [line.rstrip(" ") for line in lines]


def _chopped(word: str, size: int) -> list[str]:
    if word.isascii():
        return [word[start : start + size] for start in range(0, len(word), size)]
    from rich.cells import chop_cells

    return chop_cells(word, size)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
