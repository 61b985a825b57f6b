"""A terminal's screen as HTML: text and colours, and nothing else that an agent can ask of a terminal."""

import re
import unicodedata
from itertools import groupby

from markupsafe import Markup, escape

from supervisor.terminal.rows import WIDE_TAIL, Row
from supervisor.terminal.screen import Screen
from supervisor.terminal.styles import Color, Style

_FOREGROUND, _BACKGROUND = "#d8dee9", "#14181f"
_BASIC = (
    *("#21262d", "#f47067", "#57ab5a", "#d4a72c", "#539bf5", "#b083f0", "#39c5cf", "#cdd9e5"),
    *("#768390", "#ff938a", "#6bc46d", "#eac55f", "#6cb6ff", "#dcbdfb", "#56d4dd", "#ffffff"),
)
_PIECES = re.compile(f"([ -~]+)|(.)({WIDE_TAIL}?)", re.DOTALL)
_FLAGS = ("bold", "dim", "italic", "underline", "hidden", "strike")


def screen_html(screen: Screen) -> Markup:
    rows = "".join(f"<div>{_row(screen, row)}</div>" for row in screen.rows)
    return Markup(f'<div class="screen" style="--columns:{screen.columns}">{rows}</div>')


def _row(screen: Screen, row: Row) -> str:
    spans, x = [], 0
    for style, cells in groupby(row.styles, screen.palette.__getitem__):
        end = x + sum(1 for _ in cells)
        text = "".join(_piece(screen, *piece) for piece in _PIECES.findall(row.text[x:end]))
        spans.append(text if style == Style() else f"<span {_attributes(style)}>{text}</span>")
        x = end
    return "".join(spans)


def _piece(screen: Screen, plain: str, cell: str, tail: str) -> str:
    """Other characters may come from a font of another width, so each gets a box of its own."""
    if plain:
        return str(escape(plain))
    drawn = "".join(char for char in screen.clusters.text(cell) if unicodedata.category(char) not in ("Cc", "Cf"))
    return f'<i class="wide">{escape(drawn)}</i>' if tail else f"<i>{escape(drawn)}</i>"


def _attributes(style: Style) -> str:
    ink, paper = _css(style.fg) or _FOREGROUND, _css(style.bg)
    if style.reverse:
        ink, paper = paper or _BACKGROUND, ink
    flags = " ".join(flag for flag in _FLAGS if getattr(style, flag))
    return f'class="{flags}" style="--ink:{ink}{f";background:{paper}" if paper else ""}"'


def _css(color: Color) -> str | None:
    if not isinstance(color, int):
        return color
    if color < 16:
        return _BASIC[color]
    if color >= 232:
        return "#" + f"{8 + 10 * (color - 232):02x}" * 3
    steps = ((color - 16) // 36, (color - 16) // 6 % 6, (color - 16) % 6)
    return "#" + bytes(step and 55 + 40 * step for step in steps).hex()
