"""Gemini CLI replaces its input box with a rounded box: a header, the subject, a question and a `●` menu."""

import re
from dataclasses import replace

from journal.records import Tool
from supervisor.adapters import menus
from supervisor.adapters.base import Adapter, Product
from supervisor.adapters.sighting import MenuKeys, Sighting
from supervisor.adapters.view import View
from supervisor.adapters.wrapping import unwrap
from supervisor.terminal.keys import ENTER

_KEYS = MenuKeys(
    digits="choose", moves={"up": -1, "down": 1, "k": -1, "j": 1}, confirm=(ENTER, "linefeed"), pastes=True
)
_HEADER = re.compile(r"\? +(\w+) *(.*)")
_TOOL = re.compile(r'Allow execution of MCP tool "([^"]+)" from server "([^"]+)"\?')
_INPUT = re.compile(r"[ │]{0,2}[>!*] ")


def read(view: View) -> Sighting | None:
    # The model's own text is always indented further. Older versions keep a footer under the box.
    bottom = next((y for y in range(view.last, max(view.last - 6, 0), -1) if "╰" in view.row(y).text[:2]), None)
    if bottom is None or any(_INPUT.match(view.text(y)) for y in range(bottom + 1, view.last + 1)):
        return None
    left, top = view.row(bottom).text.index("╰"), bottom
    right = len(view.row(bottom).text.rstrip()) - 1
    while top > view.first and view.row(top - 1).text[left : left + 1] == "│":
        top -= 1
    rows = [view.text(y, left + 2, right) for y in range(top, bottom)]
    menu = menus.read_menu(rows, menus.above_hints(rows, len(rows) - 1), "●")
    if not menu or menu.highlight is None:
        return None
    body = rows[: menu.top]
    sighting = Sighting(
        keys=_KEYS, question=_question(body), options=menu.options, highlight=menu.highlight, shown="\n".join(body)
    )
    if re.match(r"(?i)trust folder", menu.options[0].label):  # where Escape exits
        asked = menus.headline(body)
        return menus.as_trust(replace(sighting, keys=replace(_KEYS, deny_with_escape=False), question=asked), body)
    return _permission(sighting, body, right - left - 3)


def _question(body: list[str]) -> str:
    """The last sentence above the menu, which may be wrapped."""
    text = [row.strip() for row in body if row.strip()]
    start = next(
        (y for y in range(len(text) - 1, max(len(text) - 5, -1), -1) if text[y].startswith("Allow exec")), None
    )
    return menus.headline(body) if start is None else " ".join(text[start:])


def _permission(sighting: Sighting, body: list[str], width: int) -> Sighting:
    header = next((found for row in body if (found := _HEADER.match(row))), None)
    name, about = (header[1], header[2].rstrip(" ←")) if header else ("", "")
    asked = replace(sighting, type="permission")
    if tool := _TOOL.search(sighting.question):
        listed = re.search(r"\w\((\w+: .*?)\)?$", about)
        arguments = menus.named_values(re.split(r", (?=\w+: )", listed[1])) if listed else ()
        return replace(asked, subject="mcp", tools=(Tool(tool[2], tool[1]),), arguments=arguments)
    if name == "Shell" or (not name and sighting.question.startswith("Allow execution of")):
        boxed = [row[2:-1].rstrip() for row in body if row.startswith("│")]
        if boxed:
            cut = not any(row.startswith("╭") for row in body)
            return replace(asked, subject="shell", command=unwrap(boxed, width - 4, partial=cut))
        return replace(asked, subject="shell", command=unwrap(_unboxed(body), width, partial=not header))
    if name in ("WriteFile", "Edit") or (not name and "Apply this change" in sighting.question):
        target = re.sub(r"^Writing to |: .*", "", about) or None
        return replace(asked, subject="create" if name == "WriteFile" else "edit", target=target)
    if name == "WebFetch":
        urls = re.sub(r"\n(?! - |Do you)", "", sighting.shown.partition("URLs to fetch:")[2])
        return replace(asked, subject="fetch", target=" ".join(re.findall(r" - (\S+)", urls)) or None)
    if name in ("ReadFile", "ReadFolder", "ReadManyFiles"):
        return replace(asked, subject="read", target=about or None)
    return replace(sighting, detail=name)


def _unboxed(body: list[str]) -> list[str]:
    """Older versions set the command between the header and the question, with no box of its own."""
    start = next((y + 1 for y, row in enumerate(body) if _HEADER.match(row)), 0)
    end = next((y for y in range(len(body) - 1, start, -1) if body[y].strip().startswith("Allow exec")), len(body))
    margin = min((menus.indent(row) for row in body[start:end] if row), default=0)
    return [row[margin:] for row in body[start:end]]


def chatting(view: View) -> bool:
    return not view.screen.cursor_shown or any(_INPUT.match(row) for row in view.rows[max(view.last - 8, 0) :])


ADAPTER = Adapter(
    id="gemini",
    read=read,
    chatting=chatting,
    product=Product(executable="gemini", names=("gemini",), package="@google/gemini-cli", verified=("0.72.0",)),
)
