"""Lays out stacked bars over time. A template draws them."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

_MOST_BARS, _FEWEST_BARS = 60, 14


class Bar(NamedTuple):
    first: date
    last: date
    counts: Counter[str]


class Chart(NamedTuple):
    series: Sequence[str]
    bars: list[Bar]
    days_per_bar: int
    top: int


def chart(days: Sequence[Mapping[str, int | str]], series: Sequence[str]) -> Chart:
    """Each of `days` has its `day` and a count for every series. Days with nothing keep their place."""
    dates = [date.fromisoformat(str(row["day"])) for row in days]
    last = max(dates)
    span = (last - min(dates)).days + 1
    step = 1 if span <= _MOST_BARS else 7 * math.ceil(span / 7 / _MOST_BARS)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for day, row in zip(dates, days, strict=True):
        counts[(last - day).days // step].update({name: int(row[name]) for name in series})
    bars = [
        Bar(last - timedelta((ago + 1) * step - 1), last - timedelta(ago * step), counts[ago])
        for ago in reversed(range(max(max(counts) + 1, _FEWEST_BARS)))
    ]
    tallest = max(2, *(bar.counts.total() for bar in bars))
    unit = 2 * 10 ** max(len(str(tallest)) - 2, 0)
    return Chart(series, bars, step, math.ceil(tallest / unit) * unit)
