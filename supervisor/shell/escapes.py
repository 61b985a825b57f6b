"""The backslash escapes of `$'...'`."""

import re

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[0-7]{1,3}|.)", re.DOTALL)
_NAMED = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


def decode_escapes(text: str) -> tuple[str, bool]:
    """The value, and whether its escapes all give visible ASCII, tabs or newlines. Others vary by locale and shell."""
    certain = True

    def decode(escape: re.Match[str]) -> str:
        nonlocal certain
        body = escape[1]
        if body[0] in "01234567":
            value = chr(int(body, 8) & 0xFF)
        elif len(body) > 1:
            value = chr(min(int(body[1:], 16), 0x10FFFF))
        else:
            value = _NAMED.get(body, escape[0])
        certain &= len(value) == 1 and (" " <= value <= "~" or value in "\t\n")
        return value

    # bash ends the string at a NUL.
    return _ESCAPE.sub(decode, text).partition("\0")[0], certain
