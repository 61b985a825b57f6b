"""Answers an agent's questions to its terminal, when there is no terminal to do it."""

import re

from supervisor.terminal.screen import Screen

QUERY = re.compile(r"(\x1b\[(?:\??6n|5n|>?0?c|>0?q|18t|\?\d{1,5}\$p)|\x1b\]1[01];\?(?:\x07|\x1b\\))")
_FIXED = {
    "[5n": "[0n",
    "[c": "[?1;2c",
    "[>c": "[>0;276;0c",
    "[>q": "P>|agent-journal\x1b\\",
    "]10;?": "]10;rgb:ffff/ffff/ffff\x1b\\",
    "]11;?": "]11;rgb:0000/0000/0000\x1b\\",
}
_KNOWN_MODES = {1, 6, 7, 25, 1000, 1002, 1003, 1004, 1006, 2004, 2026}


def reply(query: str, screen: Screen) -> str:
    if query.endswith("6n"):
        return f"{query[:-2]}{screen.cursor.y + 1};{min(screen.cursor.x + 1, screen.columns)}R"
    if query.endswith("18t"):
        return f"\x1b[8;{screen.lines};{screen.columns}t"
    if query.endswith("$p"):
        mode = int(query[3:-2])
        return f"\x1b[?{mode};{0 if mode not in _KNOWN_MODES else 1 if mode in screen.private_modes else 2}$y"
    return "\x1b" + _FIXED[re.sub(r"0(?=[cq])|\x07|\x1b\\", "", query[1:])]
