"""A screen made of stock pyte, so that a fault in our own screen cannot hide itself from the tests."""

import codecs
import re
from collections.abc import Callable

import pyte

# pyte crashes on these, prints part of them, or drops the text after them.
_MISHANDLED = re.compile(
    r"""
      \x1b\[ [<=>] [0-?]* [ -/]* [@-~]              # private parameters
    | \x1b\[ \? [0-?]* [@-gi-km-~]                  # DEC sequences, other than modes
    | \x1b\[ [0-?]* [ -/]+ [@-~]                    # intermediate bytes
    | \x1b\[ [0-9;]* : [0-9;:]* m                   # sub-parameters
    | \x1b [\]P_^X] [^\x07\x1b]* (?:\x07|\x1b\\)    # strings
    | [\u200b\u200d\ufe0f]
    """,
    re.VERBOSE,
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|[\]P_^X][^\x07\x1b]*\x1b?)?\Z")


class StockScreen(pyte.Screen):
    def __init__(self, columns: int, rows: int, reply: Callable[[str], None]) -> None:
        super().__init__(columns, rows)
        self._reply = reply
        self._stream = pyte.Stream(self)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = ""

    def feed(self, data: bytes) -> None:
        text = self._held + self._decoder.decode(data)
        end = unfinished.start() if (unfinished := _UNFINISHED.search(text)) else len(text)
        self._held = text[end:]
        self._stream.feed(_MISHANDLED.sub("", text[:end]))

    def write_process_input(self, data: str) -> None:
        self._reply(data)

    @property
    def text(self) -> str:
        # pyte's own `display` raises once half a wide character is overwritten.
        rows = ("".join(self.buffer[y][x].data for x in range(self.columns)) for y in range(self.lines))
        return "\n".join(row.rstrip() for row in rows).rstrip()
