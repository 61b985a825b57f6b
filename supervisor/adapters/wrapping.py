"""Puts a command that an agent wrapped back together, and keeps track of what the screen cannot tell."""

import re
from collections.abc import Sequence
from itertools import pairwise

from supervisor.adapters.sighting import Command
from supervisor.terminal.rows import width as character_width

_CLIPPED = re.compile(r"\s*\[?(?:…|\.\.\.|[↑↓]) ?(?:first |last )?\+?\d+ (?:more )?(?:lines?|hidden)\b[^;|&$`]*$")


def cells(text: str) -> int:
    return len(text) if text.isascii() else sum(map(character_width, text))


def is_clipped(row: str) -> bool:
    """Whether a row stands in for others that are not shown."""
    return bool(_CLIPPED.match(row))


def unwrap(
    rows: Sequence[str], width: int, breaks_after: str = "", prefix: str = "", *, partial: bool = False
) -> Command:
    """The text is the likeliest reading: a row's end is a newline if the next word would have fitted on it.

    Every row's end is a cut all the same, since a run of spaces makes a wrap look just like a newline.
    `breaks_after` has the characters, besides a space, after which the agent wraps. `prefix` is its prompt sign.
    """
    shown = [row for row in rows if not is_clipped(row)]
    partial = partial or len(shown) < len(rows) or any(row.endswith("…") for row in shown)
    rows = "\n".join(shown).strip("\n").split("\n")
    first = rows[0].removeprefix(prefix.rstrip())[1:] if prefix else rows[0]
    text = first
    for above, below in pairwise(rows):
        if above.endswith("…") and cells(above) >= width:  # a word too long for the row was cut short
            text = text.removesuffix("…") + "\n" + below
            continue
        tail, head = above.rpartition(" ")[2], below.lstrip(" ").partition(" ")[0]
        # Two cells are allowed for the space, and for agents that measure a character otherwise than we do.
        if not above or not below or cells(above) + cells(head) + 2 <= width:
            text += "\n" + below
            continue
        full = cells(above) >= width - (not head.isascii())
        in_word = (full and (cells(tail + head) > width or not (tail + head).isascii())) or above[-1] in breaks_after
        text += below if in_word or below[0] == " " else " " + below
    segments = [first, *rows[1:]]
    if not first:  # the first word did not fit beside the prompt sign
        text, segments = text[1:], segments[1:]
    return Command(text, tuple(segments) if len(segments) > 1 else (), partial or not text)
