"""Writes cases.jsonl: seeded terminal output, and what xterm.js makes of it.

    npm install --prefix DIR @xterm/headless@6.0.0 @xterm/addon-unicode11@0.9.0
    NODE_PATH=DIR/node_modules python testdata/xterm/generate.py [CASES_OF_EACH_KIND]

The output steers round the known differences, which README.md lists.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
KINDS = ("narrow", "wide", "resize")
NARROW = ["a", "lqk", "word ", "  ", "#x~", "é─", "e\u0301", "⚠\ufe0f", "the quick brown fox"]
WIDE = ["コ", "日本語", "😀", "👍🏽", "👩\u200d💻", "か\u3099", "🇫🇷"]
CONTROLS = ["\r", "\n", "\r\n", "\r\n", "\b", "\t", "\v", "\f", "\a", "\0", "\x0e", "\x0f", "\x85", "\x9b2C"]
ESCAPES = "D E H M (0 (B )0 )B (A *0 n l m = > [!p [4h [4l [4l [g [3g [J [2J [3J [K [1K [2K [r [H"
SWITCHES = "[?1049h [?47h [?1047h [?47l [?1047l c #8"
INVISIBLE = [
    *("[?25l", "[?12;25h", "[?5h", "[?3;4l", "[?69l", "[?1034h", "[?1006;1000h", "[?2004h", "[22;0;0t", "[2 q", "[4i"),
    *("[6n", "[c", "[>4;2m", "[?4m", "[1\x18", "]104\a", "]52;c;eA==\a", "]4;1;rgb:00/00/00\x1b\\", "P+q544e\x1b\\"),
]
COLOURS = "0 0 31 92 39 38;5;200 38;2;1;2;3 38:2::4:5:6 1 2 3 4 4:3 4:0 5 7 8 9 22 23 24 27 29 44 103 48;5;17 49"


def text(rng, kind):
    return rng.choice(WIDE if kind != "narrow" and rng.random() < 0.4 else NARROW)


def edit(rng):
    """Anything that cannot scroll."""
    count = rng.choice(["", 0, 1, 2, 3, 5, 9, 99])
    return rng.choice(
        [
            f"\x1b[{count}{rng.choice('@ABCDEFGILMPSXZ`ade')}",
            f"\x1b[{rng.randrange(9)};{rng.randrange(22)}{rng.choice('HHf')}",
            f"\x1b[{rng.choice(COLOURS.split())}m",
        ]
    )


def piece(rng, kind):
    roll, count = rng.random(), rng.randrange(12)
    if roll < 0.35:
        return text(rng, kind)
    if roll < 0.5:
        return rng.choice(CONTROLS)
    if roll < 0.72:
        return edit(rng)
    if roll < 0.85:
        return "\x1b" + rng.choice(ESCAPES.split())
    save, restore = rng.choice([("7", "8"), ("[s", "[u"), ("[?1048h", "[?1048l")])
    return rng.choice(
        [
            "\x1b" + rng.choice(INVISIBLE),
            "\x1b" + rng.choice(SWITCHES.split()),
            f"\x1b[{rng.randrange(5)};{rng.randrange(9)}r",
            f"\x1b[49m\x1b[{count}T",
            f"\x1b[{count}\bC",
            f"\x1b[20h\n{text(rng, kind)}\x1b[20l",
            f"\x1b[?45h{'x' * count}\b\b\b\x1b[?45l",
            f"{text(rng, kind)}\x1b[{count}b",
            f"\x1b[?7l{text(rng, 'narrow')}{edit(rng)}{text(rng, 'narrow')}\x1b[?7h",
            f"\x1b[?7l\r{'コ' * count}\x1b[?7h",
            f"\x1b{save}{edit(rng)}\x1b(0{edit(rng)}\x1b{restore}",
            f"\x1b[?6h\x1b[{count};3H{text(rng, kind)}\n\x1bM{text(rng, kind)}\x1b[?6l",
            f"\x1b[?47l\x1b[?1049h{text(rng, kind)}\n{edit(rng)}\x1b[?1049l",
            f"\x1b[{count % 6 + 1};1H\x1b[1J",
        ]
    )


def case(kind, seed):
    rng = random.Random(f"{kind}{seed}")

    def size():
        return [rng.randrange(5, 21), rng.randrange(2, 8)]

    if kind == "resize":
        steps = []
        for _ in range(3):
            parts = [text(rng, kind) if rng.random() < 0.7 else "\r\n" for _ in range(rng.randrange(12))]
            steps += ["".join(parts) + rng.choice(["\r\n", "\r\n$ ", "\x1b[K\r\n\t"]), size()]
    else:
        steps = [piece(rng, kind) for _ in range(30)]
    return {"name": f"{kind}-{seed}", "size": size(), "steps": steps}


def render(cases):
    lines = "".join(json.dumps(case) + "\n" for case in cases)
    node = subprocess.run(["node", HERE / "render.js"], input=lines.encode(), stdout=subprocess.PIPE, check=True)
    return [json.loads(line) for line in node.stdout.splitlines()]


def main(count=100):
    cases = [case(kind, seed) for kind in KINDS for seed in range(count)]
    with (HERE / "cases.jsonl").open("w", encoding="utf-8") as file:
        for each, shown in zip(cases, render(cases), strict=True):
            if shown:
                print(json.dumps(each | {"shown": shown}, ensure_ascii=False, separators=(",", ":")), file=file)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
