"""Lays text out in columns. rich's tables would take a third of a second for 200 rows."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import zip_longest

Paint = Callable[[int, int, str], str]  # given a row (0 for the headings), a column and part of that cell

_GAP, _INDENT = "  ", "    "
_LONGEST_WORD, _LAST_COLUMN = 20, 30


def lay_out(rows: Sequence[Sequence[str]], room: int | None, unbroken: Collection[int], paint: Paint) -> Iterator[str]:
    """Cells wrap to fit in `room`. If that is not enough, the last goes below the others; or else each does."""
    columns = list(zip(*rows, strict=True))
    widest = [max(map(_width, "\n".join(column).split("\n"))) for column in columns]
    if room is None or _total(widest) <= room:
        return _table(rows, widest, paint)
    words = (max(map(_width, " ".join(column).split()), default=1) for column in columns)
    least = [widest[index] if index in unbroken else min(word, _LONGEST_WORD) for index, word in enumerate(words)]
    ends_in_text = any(not cell.replace(".", "").isdigit() for cell in columns[-1][1:])
    if ends_in_text:
        least[-1] = min(widest[-1], _LAST_COLUMN)
    if _total(least) <= room:
        return _table(rows, _fitted(widest, least, room), paint)
    if ends_in_text and len(columns) > 1 and _total(least[:-1]) <= room:
        return _table(rows, _fitted(widest[:-1], least[:-1], room), paint, below=max(room - len(_INDENT), 2))
    return _list(rows, room, paint)


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _fitted(widest: Sequence[int], least: Sequence[int], room: int) -> list[int]:
    """The widest columns give way first."""
    choices = ([max(min(w, most), n) for w, n in zip(widest, least, strict=True)] for most in range(room, -1, -1))
    return next(widths for widths in choices if _total(widths) <= room)


def _table(rows: Sequence[Sequence[str]], widths: Sequence[int], paint: Paint, below: int = 0) -> Iterator[str]:
    for y, row in enumerate(rows):
        for line in zip_longest(*map(_wrapped, row, widths), fillvalue=""):
            padded = (paint(y, x, cell) + " " * (widths[x] - _width(cell)) for x, cell in enumerate(line))
            yield _GAP.join(padded).rstrip(" ")
        if below and row[-1]:
            yield from (_INDENT + paint(y, len(widths), line) for line in _wrapped(row[-1], below))


def _list(rows: Sequence[Sequence[str]], room: int, paint: Paint) -> Iterator[str]:
    headings = rows[0]
    left = min(max(map(_width, headings)), max(room // 2, 2))
    widths = left, max(room - left - len(_GAP), 2)
    for y, row in enumerate(rows[1:], 1):
        yield from [""] * (y > 1)
        for x, pair in enumerate(zip(headings, row, strict=True)):
            for heading, text in zip_longest(*map(_wrapped, pair, widths), fillvalue="") if pair[1] else ():
                yield (paint(0, x, heading) + " " * (left - _width(heading)) + _GAP + paint(y, x, text)).rstrip(" ")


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
