"""Changes that flipping bytes seldom arrives at: an odd value in valid JSON, a whole sequence, a long run."""

import json
import random
from collections.abc import Iterator
from contextlib import suppress

_VALUES = (
    *(None, True, [], {}, [[]], [""], ["sh", "-c", "\ud800"], {"type": []}),
    *(0, -1, 1, 0.5, 1000, 2**31, 2**63, -(2**63) - 1, 10**400, 1e308, float("nan")),
    *("", " ", "\0", "\ud800", "\udc80", "/", "~", "²", "\x1b[", "a" * 3000, "mcp__a__b", "$(" * 99, "9999999999"),
    *("1970-01-01T00:00:00+23:59", "9999-12-31T23:59:59Z", "2026-01-01"),
)
_FINALS = "@ABCDEFGHIJKLMPSTXZ`abdefghlmnrstu~"
_PIECES = ("\x1b7", "\x1b8", "\x1bM", "\x1bc", "\x1b#8", "\x1b(0", "\x1b]0;", "\x1b[200~", "\x1b[?1049h", "\x1b[?7l")
_TEXT = (" ", "\t", "\b", "\r", "\r\n", "漢", "\u0301", "\u200d", "─", "│", "❯ 1. ", "? ", "(", "a", "-", "token=")


def with_odd_value(data: bytes, chance: random.Random) -> bytes:
    lines = data.split(b"\n")
    index = chance.randrange(len(lines))
    with suppress(ValueError, RecursionError):
        root = [json.loads(lines[index])]
        parent, key = chance.choice(list(_places(root)))
        parent[key] = chance.choice(_VALUES)
        lines[index] = json.dumps(root[0]).encode()
    return b"\n".join(lines)


def _places(value: object) -> Iterator[tuple[list | dict, object]]:
    if isinstance(value, list | dict):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield value, key
            yield from _places(value[key])


def with_terminal_output(data: bytes, chance: random.Random) -> bytes:
    numbers = ";".join(chance.choices(("", "0", "1", "2", "4", "6", "38", "99999"), k=chance.randrange(4)))
    sequence = f"\x1b[{chance.choice(('', '', '?', '>', '<'))}{numbers}{chance.choice(_FINALS)}"
    piece = chance.choice((sequence, chance.choice(_PIECES), chance.choice(_TEXT) * chance.choice((1, 3, 900))))
    at = chance.randint(0, len(data))
    return data[:at] + piece.encode() + data[at:]
