"""Codex replaces its input box with a bold question, the subject, a `›` menu and key hints."""

import re
from dataclasses import replace

from journal.records import Subject
from supervisor.adapters import menus
from supervisor.adapters.base import Adapter, Product
from supervisor.adapters.sighting import Command, MenuKeys, Sighting
from supervisor.adapters.view import View
from supervisor.adapters.wrapping import is_clipped, unwrap
from supervisor.terminal.keys import ESCAPE, INTERRUPT

_KEYS = MenuKeys(digits="choose", moves={"up": -1, "down": 1, "k": -1, "j": 1, "ctrl+p": -1, "ctrl+n": 1})
_LEFT_BEHIND = 0.5  # seconds for which an answered first-run question can show again between two screens
_RUN = "Would you like to run the following command?"
_EDITS = "Would you like to make the following edits?"
_ASKS = re.compile(r"  (?:Would you like to|Do you want to|Allow )")
_TOOL = re.compile(r'Allow the (.+?) MCP server to run tool "([^"]+)"\?')
_CHANGED = re.compile(r"(?:• (?:Added|Edited|Deleted) (?!\d+ files )|  └ )(.+?) ?\(\+\d+ ?-\d+\)")


def read(view: View) -> Sighting | None:
    rows = view.rows
    if not any("›" in row for row in rows):
        return None
    bottom = menus.above_hints(rows, view.last)
    menu = menus.read_menu(rows, bottom, "›")
    if not menu or menu.highlight is None or bottom == view.last or menu.column > 2:
        return None
    top = _top(view, menu.top)
    body = rows[top : menu.top]
    shortcuts = {found[1]: o.meaning for o in menu.options if (found := re.search(r" \((\w)\)$", o.label))}
    shortcuts |= _KEYS.shortcuts
    sighting = Sighting(
        keys=replace(_KEYS, shortcuts=shortcuts),
        question=menus.headline(body),
        options=menu.options,
        highlight=menu.highlight,
        shown="\n".join(body),
    )
    question, rest = _split_question(body)
    if tool := _TOOL.match(question):
        tools, arguments = (menus.named_tool(tool[1], tool[2]),), menus.named_values(rest)
        return replace(sighting, type="permission", subject="mcp", question=question, tools=tools, arguments=arguments)
    if "y" not in shortcuts and not question.startswith("Would you like to"):
        trusts = re.search(r"(?i)\btrust\b|work in this folder", " ".join([*body, *(o.label for o in menu.options)]))
        return (
            _trust(sighting, body, rows[top - 1])
            if trusts and not question
            else replace(sighting, question=question or sighting.question)
        )
    if "y" in shortcuts:
        sighting = replace(sighting, keys=replace(_KEYS, shortcuts={"n": "deny", **shortcuts}))
    return _approval(view, replace(sighting, question=question), top, menu.top)


def _top(view: View, end: int) -> int:
    """A command may quote the question, but cannot make it bold. Failing that, all below the transcript counts."""
    start = next((y + 1 for y in range(end - 1, -1, -1) if view.rows[y][:1].strip()), 0)
    asking = [y for y in range(start, end) if _ASKS.match(view.rows[y])]
    fields = [y + 1 for y in range(start, end) if re.fullmatch(r"  Field \d+/\d+", view.rows[y])]
    bold = [y for y in asking if view.style(y, 2).bold]
    return (fields[:1] or bold[-1:] or asking[:1] or [start])[0]


def _split_question(body: list[str]) -> tuple[str, list[str]]:
    if not body or not _ASKS.match(body[0]):
        return "", body
    end = next((y + 1 for y, row in enumerate(body[:6]) if row.endswith("?")), 1)
    return " ".join(row.strip() for row in body[:end]), body[end:]


def _approval(view: View, sighting: Sighting, top: int, end: int) -> Sighting:
    rows, question = view.rows, sighting.question
    # The reason is the model's own text, and is in italics.
    start = next((y for y in range(top, end) if re.match(r"  \$( |$)", rows[y]) and not view.style(y, 2).italic), None)
    if "edits" in question:
        return _edits(view, sighting, top)
    if start is not None and ("command" in question or not question):
        command = unwrap([row[2:] for row in rows[start:end]], view.columns - 4, breaks_after="-/", prefix="$ ")
        question = question or _RUN
        return replace(sighting, type="permission", subject="shell", question=question, command=command)
    if "command" in question or (not question and any(map(is_clipped, rows[top:end]))):
        return _hidden(sighting)
    if host := re.search(r'network access to "(.+)"', question):
        return replace(sighting, type="permission", subject="fetch", target=host[1])
    return replace(sighting, question=question or menus.headline(rows[top:end]))


def _hidden(sighting: Sighting) -> Sighting:
    """On a short screen the options leave no room for the subject, though one of them may quote its start."""
    labels = "\n".join(option.label for option in sighting.options)
    if "these files" in labels:
        return replace(sighting, type="permission", subject="edit", question=_EDITS)
    quoted = re.search(r"start with `(.*)`", labels)
    command = Command(quoted[1] if quoted else "", partial=True)
    return replace(sighting, type="permission", subject="shell", question=sighting.question or _RUN, command=command)


def _edits(view: View, sighting: Sighting, top: int) -> Sighting:
    """Older versions name the files only in the last entry of the transcript."""
    start = next((y for y in range(top - 1, view.first - 1, -1) if view.text(y).startswith("• ")), top)
    entry = re.sub(r"\n(?=\S)", "", "\n".join(view.text(y) for y in range(start, top)))
    changed = [found[1] for row in entry.split("\n") if (found := _CHANGED.match(row))]
    listed = [re.sub(r"\n *", "", path).strip() for path in sighting.shown.split("Destination:")[1:]]
    target = ", ".join(listed or changed or re.findall(r"(?m)^  (\S+) \(\+\d+ -\d+\)$", sighting.shown)) or None
    subject: Subject = "create" if entry.startswith("• Added") else "edit"
    return replace(sighting, type="permission", subject=subject, target=target)


def _trust(sighting: Sighting, body: list[str], above: str) -> Sighting:
    """On the folder's question a digit only moves the highlight to yes, but chooses no."""
    asked = re.search(r"[^.\n]*\?", sighting.shown)
    sighting = menus.as_trust(replace(sighting, question=asked[0].strip() if asked else sighting.question), body)
    if older := re.match(r"> You are (?:in|running Codex in) (.*)", above):
        return replace(sighting, target=older[1], patience=_LEFT_BEHIND)
    keys = MenuKeys(digits="move", shortcuts=dict.fromkeys((ESCAPE, INTERRUPT, "n", "2"), "deny"))
    return replace(sighting, keys=keys) if sighting.target else sighting


def chatting(view: View) -> bool:
    """The input box is a `›` row near the bottom, with the cursor in or below it."""
    return any(view.row(y).text.startswith("›") for y in range(view.y + 1)) or not view.cursor_shown


ADAPTER = Adapter(
    id="codex",
    read=read,
    chatting=chatting,
    product=Product(
        executable="codex",
        names=("codex",),
        package="@openai/codex",
        verified=("0.47.0", "0.80.0", "0.117.0", "0.148.0", "0.177.3"),
    ),
)
