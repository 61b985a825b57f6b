"""Gemini CLI replaces its input box with a rounded box: a header, the subject, a question and a `●` menu."""

import re
from dataclasses import replace

from supervisor.adapters import menus
from supervisor.adapters.base import Adapter, Product
from supervisor.adapters.sighting import MenuKeys, Sighting
from supervisor.adapters.view import View
from supervisor.adapters.wrapping import is_clipped, unwrap
from supervisor.terminal.keys import ENTER

_KEYS = MenuKeys(
    digits="choose", moves={"up": -1, "down": 1, "k": -1, "j": 1}, confirm=(ENTER, "linefeed"), pastes=True
)
_HEADER = re.compile(r"\? +(\w+) *(.*)")
_TOOL = re.compile(r'Allow execution of MCP tool "([^"]+)" from server "([^"]+)"\?')
_TOOL_ROWS = re.compile(r"(?m)^ *MCP Server: (\S+)\n *Tool: (\S+)$")
_ASKS = re.compile(r" ?(?:Allow exec|Apply this change|Do you want to)")
_TALLEST_FOOTER = 10
_FIRST_FRAME = 0.25  # seconds; until it has been measured, a command may be cut short with no sign of that
# Matched in full, or a command could hide its last lines behind the first words.
_ADVICE = (
    "Note: Command contains redirection which can be undesirable. "
    "Tip: Toggle auto-edit (Shift+Tab) to allow redirection in the future."
)
_INPUT = re.compile(r"[ │]{0,2}[>!*] ")


def read(view: View) -> Sighting | None:
    # The model's own text is always indented further. Older versions keep a footer under the box.
    bottom = next(
        (y for y in range(view.last, max(view.last - _TALLEST_FOOTER, 0), -1) if "╰" in view.row(y).text[:2]), None
    )
    if bottom is None or any(_INPUT.match(view.text(y)) for y in range(bottom + 1, view.last + 1)):
        return None
    left, top = view.row(bottom).text.index("╰"), bottom
    right = len(view.row(bottom).text.rstrip()) - 1
    while top > view.first and view.row(top - 1).text[left : left + 1] == "│":
        top -= 1
    rows = [view.text(y, left + 2, right) for y in range(top, bottom)]
    menu = menus.last_menu(rows, len(rows) - 1, "●")
    if not menu or menu.highlight is None:
        return None
    body = rows[: menu.top]
    sighting = Sighting(
        keys=_KEYS, question=_question(body), options=menu.options, highlight=menu.highlight, shown="\n".join(body)
    )
    if re.match(r"(?i)trust folder", menu.options[0].label):  # where Escape exits
        if any("restarting" in row for row in view.rows[bottom:]):
            return None
        asked = next((row for row in body if row.endswith("?")), "Do you trust this folder?")
        return menus.as_trust(replace(sighting, keys=replace(_KEYS, deny_with_escape=False), question=asked), body)
    return _permission(sighting, body, right - left - 3)


def _asked_on(body: list[str]) -> int | None:
    """The model's text may quote a question, but only above the real one."""
    return next((y for y in range(len(body) - 1, -1, -1) if _ASKS.match(body[y])), None)


def _question(body: list[str]) -> str:
    """It may be wrapped, and followed by advice."""
    if (start := _asked_on(body)) is None:
        return menus.headline(body)
    return "".join(" ".join(row.strip() for row in body[start:]).partition("?")[:2]).strip()


def _permission(sighting: Sighting, body: list[str], width: int) -> Sighting:
    header = next((found for row in body if (found := _HEADER.match(row))), None)
    name, about = (header[1], header[2].rstrip(" ←")) if header else ("", "")
    asked = replace(sighting, type="permission")
    if tool := _TOOL.search(sighting.question):
        listed = re.search(r"\w\((\w+: .*?)\)?$", about)
        arguments = menus.listed_values(listed[1]) if listed else ()
        return replace(asked, subject="mcp", tools=(menus.named_tool(tool[2], tool[1]),), arguments=arguments)
    if sighting.question.startswith("Allow execution of MCP"):  # older versions cut the question short
        named = _TOOL_ROWS.findall(sighting.shown)[-1:]
        return replace(asked, subject="mcp", tools=tuple(menus.named_tool(*names) for names in named))
    # On a narrow screen the header's name is overdrawn, so the question decides.
    if name == "Shell" or sighting.question.startswith("Allow execution"):
        asked = replace(asked, patience=_FIRST_FRAME)
        boxed = [row[2:-1].rstrip() for row in body if row.startswith("│")]
        if boxed:
            cut = not any(row.startswith("╭") for row in body)
            return replace(asked, subject="shell", command=unwrap(boxed, width - 4, partial=cut))
        return replace(asked, subject="shell", command=unwrap(_unboxed(body), width, partial=not header))
    if name in ("WriteFile", "Edit") or "Apply this change" in sighting.question:
        written = re.search(r"Writing to (.*)", f"{name} {about}")
        target = written[1] if written else about.partition(": ")[0]
        return replace(asked, subject="create" if written else "edit", target=target or None)
    if name == "WebFetch" or "URLs to fetch:" in body:
        urls = re.sub(r"\n(?! - |Do you)", "", sighting.shown.rpartition("URLs to fetch:")[2])
        return replace(asked, subject="fetch", target=" ".join(re.findall(r" - (\S+)", urls)) or None)
    if name in ("ReadFile", "ReadFolder", "ReadManyFiles"):
        return replace(asked, subject="read", target=about or None)
    return replace(sighting, detail=name)


def _unboxed(body: list[str]) -> list[str]:
    """Older versions set the command between the header and the question, with no box of its own."""
    start = next((y + 1 for y, row in enumerate(body) if _HEADER.match(row)), 0)
    end = _asked_on(body)
    end = next((y for y in range(start, len(body)) if " ".join(body[y:end]).split() == _ADVICE.split()), end)
    rows = _without_echo(body[start:end])
    margin = min((menus.indent(row) for row in rows if row), default=0)
    return [row[margin:] for row in rows]


def _without_echo(rows: list[str]) -> list[str]:
    """The oldest headers go on with the command's other lines, indented further than the command itself."""
    start = next((y for y, row in enumerate(rows) if row and menus.indent(row) < 3), 0)
    echo, others = ("".join("".join(part).split()) for part in (rows[:start], rows[start + 1 :]))
    return rows[start:] if start and (is_clipped(rows[start]) or (others and echo.startswith(others))) else rows


def chatting(view: View) -> bool:
    return not view.cursor_shown or any(_INPUT.match(row) for row in view.rows[max(view.last - 8, 0) :])


ADAPTER = Adapter(
    id="gemini",
    read=read,
    chatting=chatting,
    product=Product(
        executable="gemini",
        names=("gemini",),
        package="@google/gemini-cli",
        verified=("0.11.3", "0.26.0", "0.40.0", "0.58.0", "0.72.0"),
    ),
)
