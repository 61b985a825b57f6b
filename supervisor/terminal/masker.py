"""Replaces secrets in terminal output, cell for cell, so that the masked transcript keeps its layout."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from supervisor.terminal import flood, tokens
from supervisor.terminal.secrets import MASK, Secrets
from supervisor.terminal.shadow import Shadow

VERSION = "1"
WITHHELD = MASK * 8  # stands for an answer of any length

Read = tuple[float, str]

_BLOCK = 4096
_LINE_BREAK = re.compile(r"(\r*\n)")


class Masker:
    def __init__(self, columns: int, rows: int, secrets: Secrets) -> None:
        self.secrets = secrets
        self._aligner = tokens.Aligner()
        self._shadow = Shadow(columns, rows, secrets)
        self._marked = False

    def resize(self, columns: int, rows: int) -> None:
        self._shadow.resize(rows, columns)

    def restart(self) -> None:
        self._shadow = Shadow(self._shadow.columns, self._shadow.lines, self.secrets)

    def withhold_answer(self) -> None:
        """Until `release_answer`, leave out whatever is echoed after the cursor on its line, and how long it is."""
        shadow = self._shadow
        if not shadow.answer_line:
            row, x = shadow.rows[shadow.cursor.y], shadow.cursor.x
            shadow.answer_line, self._marked = (row, row.text[:x].ljust(x)), False

    def release_answer(self) -> None:
        self._shadow.answer_line = None

    def mask(self, burst: Sequence[Read]) -> list[Read]:
        """Mask reads that came close together as one. Each keeps its time, and ends on a whole sequence."""
        self.secrets.begin_burst()
        texts = [self._aligner.align(text) for _, text in burst]
        texts = [self._without_answer(text) for text in texts] if self._shadow.answer_line else self._mask(texts)
        return [(at, text) for (at, _), text in zip(burst, texts, strict=True) if text]

    def _mask(self, texts: list[str]) -> list[str]:
        shadow, offset = self._shadow, 0
        for piece, plain in flood.stretches("".join(texts)):
            if plain and shadow.margins is None:
                self._follow_lines(piece, offset)
            else:
                shadow.follow(piece, offset)
            offset += len(piece)
        repair = shadow.finish()
        if shadow.edits:
            texts, shadow.edits = list(_edited(texts, shadow.edits)), {}
        texts[-1] += repair
        return texts

    def _follow_lines(self, lines: str, offset: int) -> None:
        """Draw only the lines that are near something suspect, or that will stay on the screen."""
        shadow = self._shadow
        first = sum(len(line) + 2 for line in lines.split("\r\n", shadow.lines)[:-1])
        last = max(flood.start_of_last_lines(lines, shadow.lines + 1), first)
        shadow.follow(lines[:first], offset)
        cuts = [first]
        # The lines around the middle are looked at with it, as a secret may be wrapped over the cut.
        suspect = shadow.in_long_secret or self._suspects(lines)
        while cuts[-1] < last:
            cuts.append(lines.find("\r\n", cuts[-1] + _BLOCK, last) + 2 if suspect else last)
            if cuts[-1] < 2:
                cuts[-1] = last
        near = suspect
        for start, end in pairwise(cuts):
            was_near, near = near, suspect and self._suspects(lines[max(start - 256, 0) : end + 256])
            if near or was_near or shadow.in_long_secret:
                shadow.follow(lines[start:end], offset + start)
        shadow.follow(lines[last:], offset + last)

    def _suspects(self, lines: str) -> bool:
        text = flood.COLOURS.sub("", lines) if "\x1b" in lines else lines
        # Backspaces and returns can assemble a secret that the stream does not spell out.
        if "\b" in text or "PRIVATE KEY" in text or self.secrets.suspects(text):
            return True
        unbroken = text.replace("\r\n", "")
        return "\r" in unbroken.replace("\r", "", text.count("\r\r\n")) or self.secrets.suspects(unbroken)

    def _without_answer(self, text: str) -> str:
        shadow, kept = self._shadow, []
        for index, piece in enumerate(_LINE_BREAK.split(text)):
            began_in_answer = self._in_answer()
            modes = set(shadow.private_modes)
            masked = self._mask([piece])[0]
            if index % 2 or not (began_in_answer and self._in_answer()):
                kept.append(masked)
                continue
            kept += [f"\x1b[?{mode}{'l' if mode in modes else 'h'}" for mode in sorted(modes ^ shadow.private_modes)]
            if MASK in masked and not self._marked:
                self._marked = True
                kept.append(WITHHELD)
        return "".join(kept)

    def _in_answer(self) -> bool:
        return self._shadow.rows[self._shadow.cursor.y] in self._shadow.answer_rows()


def _edited(texts: list[str], edits: dict[int, tuple[int, str]]) -> Iterator[str]:
    offsets = sorted(edits, reverse=True)
    base = 0
    for text in texts:
        parts: list[str] = []
        done = 0
        while offsets and offsets[-1] < base + len(text):
            offset = offsets.pop()
            length, replacement = edits[offset]
            parts += text[done : offset - base], replacement
            done = offset - base + length
        yield "".join(parts) + text[done:]
        base += len(text)
