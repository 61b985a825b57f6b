"""Others' text stays text: whatever a terminal would act on, or a reader could not see, is spelled out."""

import re
import unicodedata

_UNUSUAL = re.compile(r"[^\n -~]")
# Letters and marks that draw nothing.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)

# In many locales a spreadsheet starts a new cell at a semicolon, whatever the quoting.
_BEFORE_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@＝＋－＠])""")


def visible(text: str) -> str:
    return _UNUSUAL.sub(_spell, text)


def one_line(text: str) -> str:
    return visible(text).replace("\n", " ⏎ ")


def without_formulas(cell: str) -> str:
    return _BEFORE_FORMULA.sub(r"\1'", cell)


def _spell(found: re.Match[str]) -> str:
    char = found[0]
    if unicodedata.category(char)[0] not in "CZ" and not _BLANK.match(char):
        return char
    return f"<U+{ord(char):04X}>"
