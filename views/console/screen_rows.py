"""Turns an agent's coloured rows into styled text, and picks what to show where there is less room than it had."""

import re
from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from views.text import visible

_COLOUR = re.compile(r"(\x1b\[[0-9;]*m)")
_BLANKS = re.compile("[\u00a0\u2000-\u200a\u202f\u2800]")  # agents lay out their screens with these
_ONLY_LINES = re.compile("[ \u2500-\u259f]*")
_PADDING = re.compile(r"([ \u2500-\u259f])\1{4,}")


@lru_cache(maxsize=1024)
def _style(sequence: str) -> Style:
    return Style.combine(
        [Style(), *(s.style for s in Text.from_ansi(f"{sequence}x").spans if isinstance(s.style, Style))]
    )


def _segments(row: str) -> list[Segment]:
    parts = ["", *_COLOUR.split(_BLANKS.sub(" ", row))]
    return [
        Segment(visible(text), _style(colour)) for colour, text in zip(parts[::2], parts[1::2], strict=True) if text
    ]


def _plain(row: str) -> str:
    return _BLANKS.sub(" ", _COLOUR.sub("", row)).rstrip()


def whole(rows: list[str]) -> Text:
    lines = (Text.assemble(*((part.text, part.style or "") for part in _segments(row))) for row in _used(rows))
    return Text("\n").join(lines)


def excerpt(rows: list[str], width: int, height: int) -> list[Strip]:
    """The last rows, where agents work and ask. Blank rows and rules are the first to go."""
    kept = _used(rows)
    if len(kept) > height:
        worded = [row for row in kept if not _ONLY_LINES.fullmatch(_plain(row))]
        kept = (worded or kept)[-height:]
    return [_fitted(row, width) for row in kept]


def _used(rows: list[str]) -> list[str]:
    end = len(rows)
    while end and not _plain(rows[end - 1]):
        end -= 1
    return rows[:end]


@lru_cache(maxsize=2048)
def _fitted(row: str, width: int) -> Strip:
    strip = Strip(_segments(row))
    if _overflows(strip, width):
        strip = Strip(Segment(_PADDING.sub(r"\1\1\1\1", part.text), part.style) for part in strip)
    if _overflows(strip, width):
        strip = Strip([*strip.crop(0, width - 1), Segment("…", Style())])
    return strip.adjust_cell_length(width, Style())


def _overflows(strip: Strip, width: int) -> bool:
    return strip.cell_length > width and not _ONLY_LINES.fullmatch(strip.crop(width, strip.cell_length).text)
