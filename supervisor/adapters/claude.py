"""Claude Code replaces its input box with a dialog: a rule, a title, the subject, a question, a menu and key hints."""

import re
from dataclasses import replace
from itertools import takewhile

from journal.records import Subject, Tool
from supervisor.adapters import menus
from supervisor.adapters.base import Adapter, Product
from supervisor.adapters.sighting import Command, MenuKeys, Sighting
from supervisor.adapters.view import View
from supervisor.adapters.wrapping import unwrap
from supervisor.terminal.keys import INTERRUPT
from supervisor.terminal.styles import Style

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
_CALL = re.compile(r"([\w. -]+?) - ([\w. -]+)\((.*)\) ?\(MCP\)")
_TOOL = re.compile(r"(?:About the |│ This tool: )?(\S.*?) [—-] (.+?)(?: Tool:.*|\(.*)?$")


class _Pane(View):
    """Some of the screen's columns."""

    def __init__(self, view: View, left: int, right: int) -> None:
        super().__init__(view.screen, view.mode)
        self._left, self.columns = left, right - left
        self.rows = [self.text(y) for y in range(view.screen.lines)]
        self.last = max((y for y, row in enumerate(self.rows) if row), default=-1)

    def text(self, y: int, start: int = 0, end: int | None = None) -> str:
        return super().text(y, self._left + start, self._left + (self.columns if end is None else end))

    def style(self, y: int, x: int) -> Style:
        return super().style(y, self._left + x)


def _dialog_pane(view: View) -> View:
    """The oldest versions draw a box round a dialog. The newest show the changed files beside it, given room."""
    if any(view.text(y).startswith("╰") for y in (view.last, view.last - 1)):
        return _Pane(view, 1, view.columns - 1)
    for bar in re.finditer("│", view.row(max(view.last, 0)).text):
        if bar.start() > 8 and all(view.row(y).text[bar.start() : bar.end()] == "│" for y in range(view.last)):
            return _Pane(view, 0, bar.start())
    return view


def read(view: View) -> Sighting | None:
    if (box := _input_box(view)) is None:
        view = _dialog_pane(view)
    rows = _straightened(view.rows)
    menu = menus.last_menu(rows, view.last, "❯") if box is None else _waiting_menu(rows, box)
    if not menu or (menu.highlight is None and box is None):
        return None
    top = next((y for y in range(menu.top - 1, view.first - 1, -1) if _is_rule(view, y, "─▔")), view.first - 1)
    body = [view.text(y) for y in range(top + 1, menu.top)]
    hints = " ".join(rows[menu.bottom + 1 :]).lower()
    sighting = Sighting(
        keys=_KEYS if menu.options[0].key else replace(_KEYS, digits="ignored"),
        question=menus.headline(body),
        options=menu.options,
        highlight=menu.highlight,
        shown="\n".join(body),
        blocked=None if box is None else "the input box holds a draft",
    )
    sighting = _amending(view, sighting, menu)
    if any(
        re.search(r"(?i)\btrust\b|^Yes, proceed", option.label) for option in menu.options if len(option.label) < 40
    ):
        return menus.as_trust(sighting, body)
    if not re.search(r"(?i)^yes\b", menu.options[0].label) or re.match(r"\s*(?:Ask\b|☐|←)", body[0] if body else ""):
        if "navigate" in hints:  # the options are the model's, so they grant nothing
            return replace(sighting, options=tuple(option._replace(meaning="other") for option in menu.options))
        return sighting
    return _permission(view, _with_text_field(sighting), top, menu.top)


def _amending(view: View, sighting: Sighting, menu: menus.Menu) -> Sighting:
    """After Tab a plain Yes or No goes on as a text field, whose caret is a cell in reverse video."""
    index = menu.highlight
    if index is None or not (cells := menu.options[index].cells):
        return sighting
    option, rows = menu.options[index], range(cells[0], menu.bottom + 1)
    if not any(view.style(y, x).reverse for y in rows for x in range(cells[1], len(view.row(y).text))):
        return sighting
    plain = option._replace(meaning=menus.meaning(option.label.partition(",")[0]))
    return replace(sighting, editing=True, options=(*menu.options[:index], plain, *menu.options[index + 1 :]))


def chatting(view: View) -> bool:
    return _input_box(view) is not None


def _input_box(view: View) -> int | None:
    """The rule above the `❯` row in which a person types."""
    for y in range(view.last, 0, -1):
        if re.match(r"(?:│ )?[❯>!](?! \d\. )", view.text(y)) and re.match(r"╭?─{8}", view.text(y - 1)):
            return y - 1
    return None


def _straightened(rows: list[str]) -> list[str]:
    """Older versions squeeze the number of a long option, and wrap its label back under the number."""
    first = next((y for y in range(len(rows) - 1, -1, -1) if re.fullmatch(r" [❯ ] 1\. Yes", rows[y])), len(rows))
    straight = rows[:first]
    for row in rows[first:]:
        if option := re.match(r" ?([❯ ]) ?(\d)(?:\. ?| ?(?=Yes))(\S.*)", row):
            straight.append(" {} {}. {}".format(*option.groups()))
        else:
            straight.append(f"   {row}" if menus.indent(row) in (3, 4) else row)
    return straight


def _with_text_field(sighting: Sighting) -> Sighting:
    """Some versions have a field for advice in place of No. Its number only moves the highlight there."""
    *others, last = sighting.options
    if others[0].label != "Yes" or re.match(r"Yes, |No\b", last.label):
        return sighting
    field = last._replace(meaning="deny", key=None, cells=None)
    return replace(sighting, options=(*others, field), editing=sighting.highlight == len(others))


def _waiting_menu(rows: list[str], box: int) -> menus.Menu | None:
    """A dialog that a draft holds up stands above the input box. The model's own text is always indented further."""
    last = next((y for y in range(box - 1, max(box - 7, 0), -1) if re.match(r"   \d\. ", rows[y])), None)
    menu = None if last is None else menus.read_menu(rows, last, "❯")
    return menu if menu and menus.indent(rows[menus.paragraph_above(rows, menu.top)[1]]) == 1 else None


def _is_rule(view: View, y: int, strokes: str) -> bool:
    text = view.text(y)
    return len(text) >= 8 and text[0] in strokes and text.startswith(text[0] * 8)


def _permission(view: View, sighting: Sighting, top: int, end: int) -> Sighting:
    asked = next((y for y in range(end - 1, top, -1) if re.match(r" {1,2}Do you want", view.text(y))), None)
    if asked is None:
        return sighting
    question = " ".join(unwrap([view.text(y, 1) for y in range(asked, end)], view.columns - 2).text.split())
    rules = [y for y in range(top + 1, asked) if _is_rule(view, y, "╌═")]
    titled = top >= view.first or bool(_title(view.text(top + 1)) and (rules[1:] or view.style(top + 1, 1).bold))
    head = [text for y in range(top + 1, rules[0] if rules else asked) if (text := view.text(y).strip())]
    inside = range(rules[-2] + 1 if len(rules) > 1 else top + 1, rules[-1]) if rules else range(0)
    content = [view.text(y) for y in inside]
    notes = [view.text(y).strip() for y in range(rules[-1] + 1, asked)] if rules else []
    named = next(((s, found[1]) for wording, s in _QUESTIONS.items() if (found := re.search(wording, question))), None)
    subject = _title(head[0]) if titled and head else None
    if subject is None and not titled:  # the top of a tall dialog is off the screen
        if not rules and not view.text(view.first).startswith("   │"):  # that gutter is a command's
            notes = head
        subject = named[0] if named else "mcp" if any(map(_names_tool, notes)) else "shell"
    if subject is None:
        return replace(sighting, question=question, detail=head[0] if head else "")
    sighting = replace(sighting, type="permission", subject=subject, question=question, loading=content == ["…"])
    if subject == "shell":
        if rules:
            return replace(sighting, command=_command(view, content, 1, len(rules) < 2))
        return replace(sighting, command=_unruled(view, top, asked, titled))
    if subject == "mcp":
        return _tool_call(sighting, head[1:] if titled else [], content, notes)
    if subject in ("create", "edit"):
        path, name = "".join(head[1:]) if titled and rules else "", named[1] if named else ""
        if path.startswith("…") and name.endswith(path[1:]):  # the question has more of it
            path = f"…{name}"
        return replace(sighting, target=path or name or None)
    text = "".join(row.strip(" │") for row in content or head[1:])
    found = re.search(r"\w+\((.*)\)|(https?://.*?)(?:\"|prompt: |Claude wants|$)", text)
    return replace(sighting, target=found[1] or found[2] if found else None)


def _title(text: str) -> Subject | None:
    return next((subject for wording, subject in _TITLES.items() if re.match(rf"\s*{wording}\b", text)), None)


def _command(view: View, rows: list[str], margin: int, partial: bool) -> Command:
    width = view.columns - 2 * margin
    if all(row[margin:].startswith("│") for row in rows):
        return unwrap([row[margin + 2 :] for row in rows], width - 2, partial=partial)
    return unwrap([row[margin:] for row in rows], width, partial=partial)


def _unruled(view: View, top: int, asked: int, titled: bool) -> Command:
    """Older versions indent the command under the title, and follow it with a description."""
    found = [y for y in range(top + 2, asked) if view.text(y) and not view.text(y).startswith(" Tip:")]
    if not found:
        return Command("", partial=True)
    margin = min(max(menus.indent(view.text(y)) for y in found), 3)
    found = [y for y in found if menus.indent(view.text(y)) >= margin and view.text(y).strip(" │")] or found
    styles = [view.style(y, len(view.text(y)) - len(view.text(y).lstrip(" │"))) for y in found]
    last = max(y for y, style in zip(found, styles, strict=True) if style == styles[0])
    # Only where nothing has a style must the description be told by its looks.
    plain = titled and view.style(top + 1, 1) == styles[0]
    if plain and last == found[-1] != found[0] and re.fullmatch(r" *[A-Z][a-z]+ [\w ,.'-]+", view.text(last)):
        last = found[-2]
    return _command(view, [view.text(y) for y in range(found[0], last + 1)], margin, not titled)


def _names_tool(note: str) -> bool:
    return note.startswith(("About the ", "│ This tool: "))


def _tool_call(sighting: Sighting, head: list[str], content: list[str], notes: list[str]) -> Sighting:
    """Only a display name is shown: `notes — Create Issue` stands for `create_issue`."""
    joined = " ".join(head)
    if call := _CALL.match(joined):  # older versions spell out the call
        tools = (menus.named_tool(call[1], call[2]),)
        return replace(sighting, tools=tools, arguments=menus.listed_values(call[3]))
    headings = [joined.partition(" (MCP)")[0]] if "(MCP)" in joined else []
    headings += filter(_names_tool, notes)
    found = min(filter(None, map(_TOOL.match, headings)), key=lambda found: "…" in found[2], default=None)
    if not found:
        return replace(sighting, subject="other", detail=head[0].partition("(")[0]) if head else sighting
    name = found[2].strip()
    inferred = not re.fullmatch(r"[a-z0-9_.-]+", name)
    tool = Tool(found[1], re.sub(r"\s+", "_", name.lower()) if inferred else name)
    return replace(
        sighting, tools=(tool,), tool_inferred=inferred, arguments=menus.named_values(content or _unruled_values(head))
    )


def _unruled_values(head: list[str]) -> list[str]:
    return list(takewhile(lambda row: not _names_tool(row), head[1:]))


ADAPTER = Adapter(
    id="claude",
    read=read,
    chatting=chatting,
    product=Product(
        executable="claude",
        names=("claude code",),
        package="@anthropic-ai/claude-code",
        verified=("1.0.113", "2.0.47", "2.1.59", "2.1.119", "2.1.198", "2.1.285", "2.1.286", "2.1.358"),
    ),
)
