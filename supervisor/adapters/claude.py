"""Claude Code replaces its input box with a dialog: a rule, a title, the subject, a question, a menu and key hints."""

import re
from dataclasses import replace

from journal.records import Subject, Tool
from supervisor.adapters import menus
from supervisor.adapters.base import Adapter, Product
from supervisor.adapters.sighting import Command, MenuKeys, Sighting
from supervisor.adapters.view import View
from supervisor.adapters.wrapping import unwrap
from supervisor.terminal.keys import INTERRUPT

_KEYS = MenuKeys(
    digits="choose",
    moves={"up": -1, "down": 1, "k": -1, "j": 1, "ctrl+p": -1, "ctrl+n": 1, "pageup": -99, "pagedown": 99},
    twice=(INTERRUPT,),
    edits=("tab",),
    clicks=True,
)
_TITLES: dict[str, Subject] = {
    r"(?:Bash|Shell|PowerShell) command": "shell",
    r"Create file": "create",
    r"(?:Edit|Overwrite|Write) (?:file|notebook)": "edit",
    r"Read files?": "read",
    r"Fetch": "fetch",
    r"Tool use": "mcp",
}
_QUESTIONS: dict[str, Subject] = {
    r"to create (.+)\?": "create",
    r"(?:edit to|overwrite) (.+)\?": "edit",
    r"fetch this content()": "fetch",
}
_ONLY_ESCAPE = ["esc", "to", "cancel"]
_TOOL = re.compile(r"(?:About the |│ This tool: )?(\S.*?) [—-] (.+?)(?: Tool:.*|\(.*)?$")


def read(view: View) -> Sighting | None:
    rows = view.rows
    box = _input_box(view)
    menu = menus.read_menu(rows, menus.above_hints(rows, view.last), "❯") if box is None else _waiting_menu(rows, box)
    if not menu or (menu.highlight is None and box is None):
        return None
    top = next((y for y in range(menu.top - 1, view.first - 1, -1) if _is_rule(view, y, "─")), view.first - 1)
    body = [view.text(y) for y in range(top + 1, menu.top)]
    hints = " ".join(rows[menu.bottom + 1 :]).lower()
    sighting = Sighting(
        keys=_KEYS if menu.options[0].key else replace(_KEYS, digits="ignored"),
        question=menus.headline(body),
        options=menu.options,
        highlight=menu.highlight,
        shown="\n".join(body),
        blocked=None if box is None else "the input box holds a draft",
        editing=bool(re.match(r"Yes, |No, ", menu.options[menu.highlight or 0].label))
        and hints.split() == _ONLY_ESCAPE,
    )
    if any(
        re.search(r"(?i)\btrust\b|^Yes, proceed", option.label) for option in menu.options if len(option.label) < 40
    ):
        return menus.as_trust(sighting, body)
    if not re.search(r"(?i)^yes\b", menu.options[0].label) or re.match(r"\s*(?:Ask\b|☐|←)", body[0] if body else ""):
        if "navigate" in hints:  # the options are the model's, so they grant nothing
            return replace(sighting, options=tuple(option._replace(meaning="other") for option in menu.options))
        return sighting
    return _permission(view, sighting, top, menu.top)


def chatting(view: View) -> bool:
    return _input_box(view) is not None


def _input_box(view: View) -> int | None:
    """The rule above the `❯` row in which a person types."""
    for y in range(view.last, 0, -1):
        typing = view.row(y).text[:1] in ("❯", ">", "!") and not re.match(r". \d\. ", view.text(y))
        if typing and _is_rule(view, y - 1, "─"):
            return y - 1
    return None


def _waiting_menu(rows: list[str], box: int) -> menus.Menu | None:
    """A dialog that a draft holds up stands above the input box. The model's own text is always indented further."""
    last = next((y for y in range(box - 1, max(box - 7, 0), -1) if re.match(r"   \d\. ", rows[y])), None)
    menu = None if last is None else menus.read_menu(rows, last, "❯")
    return menu if menu and menus.indent(rows[menus.paragraph_above(rows, menu.top)[1]]) == 1 else None


def _is_rule(view: View, y: int, strokes: str) -> bool:
    text = view.row(y).text
    return len(text) >= 8 and text[0] in strokes and text.startswith(text[0] * 8)


def _permission(view: View, sighting: Sighting, top: int, end: int) -> Sighting:
    asked = next((y for y in range(end - 1, top, -1) if re.match(r" {1,2}Do you want", view.text(y))), None)
    if asked is None:
        return sighting
    question = " ".join(view.text(y).strip() for y in range(asked, end)).strip()
    rules = [y for y in range(top + 1, asked) if _is_rule(view, y, "╌═")]
    titled = top >= view.first or (bool(rules) and _title(view.text(view.first)) is not None)
    head = [text for y in range(top + 1, rules[0] if rules else asked) if (text := view.text(y).strip())]
    inside = range(rules[-2] + 1 if len(rules) > 1 else top + 1, rules[-1]) if rules else range(0)
    content = [view.text(y) for y in inside]
    notes = [view.text(y).strip() for y in range(rules[-1] + 1, asked)] if rules else []
    named = next(((s, found[1]) for wording, s in _QUESTIONS.items() if (found := re.search(wording, question))), None)
    subject = _title(head[0]) if titled and head else None
    if subject is None and not titled:  # the top of a tall dialog is off the screen
        subject = named[0] if named else "mcp" if any(map(_names_tool, notes)) else "shell"
    if subject is None:
        return replace(sighting, question=question, detail=head[0] if head else "")
    sighting = replace(sighting, type="permission", subject=subject, question=question, loading=content == ["…"])
    if subject == "shell":
        return replace(
            sighting, command=_command(view, content, len(rules) < 2) if rules else _unruled(view, top, asked)
        )
    if subject == "mcp":
        return _tool_call(sighting, head[1:] if titled else [], content, notes)
    if subject in ("create", "edit"):
        return replace(sighting, target="".join(head[1:]) if titled and rules and head[1:] else named and named[1])
    text = "".join(row.strip(" │") for row in content or head[1:])
    found = re.search(r"\w+\((.*)\)|(https?://.*?)(?:prompt: |Claude wants|$)", text)
    return replace(sighting, target=found[1] or found[2] if found else None)


def _title(text: str) -> Subject | None:
    return next((subject for wording, subject in _TITLES.items() if re.match(rf"\s*{wording}\b", text)), None)


def _command(view: View, content: list[str], partial: bool) -> Command:
    if all(row.startswith(" │") for row in content):
        return unwrap([row[3:] for row in content], view.columns - 5, partial=partial)
    return unwrap([row[1:] for row in content], view.columns - 2, partial=partial)


def _unruled(view: View, top: int, asked: int) -> Command:
    """Older versions indent the command under the title, and follow it with a description."""
    found = [y for y in range(top + 2, asked) if view.text(y) and not view.text(y).lstrip().startswith("Tip:")]
    if not found:
        return Command("", partial=True)
    margin = menus.indent(view.text(found[0]))
    found = [y for y in found if menus.indent(view.text(y)) >= margin]
    styles = [view.style(y, menus.indent(view.text(y))) for y in found]
    last = max(y for y, style in zip(found, styles, strict=True) if style == styles[0])
    if last == found[-1] != found[0] and view.text(last).strip()[0].isupper() and "=" not in view.text(last):
        last = found[-2]
    rows = [view.text(y, margin) for y in range(found[0], last + 1)]
    return unwrap(rows, view.columns - 2 * margin, partial=top < view.first)


def _names_tool(note: str) -> bool:
    return note.startswith(("About the ", "│ This tool: "))


def _tool_call(sighting: Sighting, head: list[str], content: list[str], notes: list[str]) -> Sighting:
    """Only a display name is shown: `notes — Create Issue` stands for `create_issue`."""
    heading = " ".join(head) if "(MCP)" in " ".join(head) else next(filter(_names_tool, notes), "")
    if not (found := _TOOL.match(heading)):
        return replace(sighting, subject="other", detail=head[0].partition("(")[0] if head else "")
    name = found[2].strip()
    inferred = not re.fullmatch(r"[a-z0-9_.-]+", name)
    tool = Tool(found[1], re.sub(r"\s+", "_", name.lower()) if inferred else name)
    return replace(sighting, tools=(tool,), tool_inferred=inferred, arguments=menus.named_values(content))


ADAPTER = Adapter(
    id="claude",
    read=read,
    chatting=chatting,
    product=Product(
        executable="claude", names=("claude code",), package="@anthropic-ai/claude-code", verified=("2.1.358",)
    ),
)
