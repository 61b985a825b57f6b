"""The screen shows what xterm.js shows, however the output is cut into reads."""

import json
import random

import pytest
from support.paths import TESTDATA

from supervisor.terminal.screen import Screen
from supervisor.terminal.styles import PLAIN

RECORDED = sorted(TESTDATA.rglob("*.screens.json"))
GENERATED = [json.loads(line) for line in (TESTDATA / "xterm" / "cases.jsonl").read_bytes().splitlines()]


def style_runs(screen, row):
    runs, last = [], ",,"
    for x, code in enumerate(row.styles.ljust(screen.columns, PLAIN)):
        fg, bg, *attributes = screen.palette[code]
        switched_on = "".join(str(index) for index, on in enumerate(attributes) if on)
        style = f"{'' if fg is None else fg},{'' if bg is None else bg},{switched_on}"
        if style != last:
            runs.append(f"{x}:{style}")
        last = style
    return " ".join(runs)


def shown_after(case):
    screen, rng = Screen(*case["size"]), random.Random(0)
    for step in case["steps"]:
        if isinstance(step, str):
            cut = rng.randint(0, len(step))
            screen.feed(step[:cut])
            screen.feed(step[cut:])
        else:
            screen.resize(columns=step[0], lines=step[1])
    rows = screen.rows if screen.alternate else [*screen.scrollback, *screen.rows]
    return {
        "rows": [screen.clusters.text(row.text).rstrip(" ") for row in rows],
        "wrapped": [y for y, row in enumerate(rows) if row.continues],
        "styles": [style_runs(screen, row) for row in rows],
        "cursor": [screen.cursor.x, screen.cursor.y],
    }


@pytest.mark.parametrize("case", GENERATED, ids=lambda case: case["name"])
def test_generated_output(case):
    assert shown_after(case) == case["shown"]


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: f"{path.parent.name}/{path.name.partition('.')[0]}")
def test_recorded_output(path):
    cast = path.with_name(path.name.replace(".screens.json", ".cast"))
    header, *events = map(json.loads, cast.read_bytes().splitlines())
    screen, done = Screen(header["width"], header["height"]), 0

    for expected in json.loads(path.read_bytes()):
        while done < len(events) and events[done][0] <= expected["at"]:
            if events[done][1] == "o":
                screen.feed(events[done][2])
            done += 1
        assert "\n".join(screen.display).rstrip("\n") == "\n".join(expected["rows"]).rstrip("\n")
