"""Others' text stays text: whatever a terminal would act on, or a reader could not see, is spelled out."""

import re
import unicodedata

_UNUSUAL = re.compile(r"[^\n -~]")
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0\u034f"


def visible(text: str) -> str:
    return _UNUSUAL.sub(_spell, text)


def _spell(found: re.Match[str]) -> str:
    char = found[0]
    if unicodedata.category(char)[0] not in "CZ" and char not in _BLANK_LETTERS:
        return char
    return f"<U+{ord(char):04X}>"
