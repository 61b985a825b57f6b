"""Reads a person's keys against a question, and finds the keys that give an answer from the state it is in."""

import math

from supervisor.adapters import generic
from supervisor.adapters.sighting import LineKeys, Meaning, MenuKeys, Option, Sighting
from supervisor.terminal import keys
from supervisor.terminal.keys import Key

_CATCH_UP = 2.0  # seconds in which the screen may not yet show what an earlier key did
_TWICE = 0.8
_MAX_LINE = 4096
LINE_ENDS = (keys.ENTER, "linefeed")


class Typing:
    """What has been typed since the last answer, as far as it bears on the next. Held in memory only."""

    def __init__(self) -> None:
        self.line = ""
        self.garbled = False  # edited with keys that we do not follow
        self.for_question = False  # some of it was typed with the question on screen
        self._highlight: tuple[int, float] | None = None
        self._editing = -math.inf
        self.chosen: Option | None = None  # by the last key, if it picked one
        self._previous = ("", -math.inf)

    def edit_line(self, key: Key) -> None:
        if key.text:
            self.line = (self.line + key.text)[-_MAX_LINE:]
        elif key.name == "backspace":
            self.line = self.line[:-1]
        elif key.name == "ctrl+u":
            self.line = ""
        elif key.name == "ctrl+w":
            self.line = self.line.rstrip().rpartition(" ")[0]
        elif key.name not in (*LINE_ENDS, keys.ESCAPE, keys.END_OF_INPUT, "ctrl+e"):
            self.garbled = True

    def read(self, at: float, key: Key, sighting: Sighting) -> Meaning | None:
        """What the key means as an answer, if it is one."""
        if not self.for_question:
            # Earlier typing went to something else, unless it shows after the question or is the start of an answer.
            self.line = sighting.typed or (self.line if generic.could_answer(self.line) else "")
            self.for_question, self.garbled = True, False
        if isinstance(sighting.keys, LineKeys):
            return self._read_line(key, sighting, sighting.keys)
        meaning = self._read_menu(at, key, sighting, sighting.keys)
        self._previous = key.name, at
        return meaning

    def highlight(self, at: float, sighting: Sighting) -> int | None:
        if self._highlight and (self._highlight[0] == sighting.highlight or at > self._highlight[1] + _CATCH_UP):
            self._highlight = None
        return self._highlight[0] if self._highlight else sighting.highlight

    def editing(self, at: float, sighting: Sighting) -> bool:
        return sighting.editing or at < self._editing + _CATCH_UP

    def _read_line(self, key: Key, sighting: Sighting, rules: LineKeys) -> Meaning | None:
        if key.name == keys.INTERRUPT:
            return "deny"
        if key.name == keys.END_OF_INPUT and not self.line:
            return rules.end_of_input
        self.edit_line(key)
        if key.name not in LINE_ENDS:
            return None
        meaning = rules.read(sighting.typed if self.garbled else self.line)
        self.chosen = next((option for option in sighting.options if option.key == self.line.strip().lower()), None)
        if meaning is None:
            self.line, self.garbled = "", False
        return meaning

    def _choose(self, option: Option | None) -> Meaning | None:
        self.chosen = option
        return option.meaning if option else None

    def _read_menu(self, at: float, key: Key, sighting: Sighting, rules: MenuKeys) -> Meaning | None:
        if sighting.blocked:
            return None
        options, highlight, name = sighting.options, self.highlight(at, sighting), key.name
        if name == keys.PASTE and rules.pastes:
            name = key.text
        if name in rules.edits:
            self._editing = -math.inf if self.editing(at, sighting) else at
        if key.text and self.editing(at, sighting):
            return None
        if name in rules.twice and (self._previous[0] != name or at - self._previous[1] > _TWICE):
            return None
        if name in rules.shortcuts:
            return rules.shortcuts[name]
        if name in rules.confirm:
            return "other" if highlight is None else self._choose(options[highlight])
        if name == keys.CLICK and rules.clicks:
            x, y = key.cell
            return self._choose(
                next((o for o in options if o.cells and y == o.cells[0] and o.cells[1] <= x < o.cells[2]), None)
            )
        numbered = next((index for index, option in enumerate(options) if option.key == name), None)
        if numbered is not None and rules.digits == "choose":
            return self._choose(options[numbered])
        if numbered is not None and rules.digits == "move":
            self._highlight = numbered, at
        elif name in rules.moves and highlight is not None:
            step, count = rules.moves[name], len(options)
            wraps = rules.wraps and abs(step) == 1
            self._highlight = (highlight + step) % count if wraps else max(min(highlight + step, count - 1), 0), at
            self._editing = -math.inf
        return None


class CannotAnswer(Exception):
    """There are no keys that are known to give this answer from the dialog's present state."""


def option_for(sighting: Sighting, meaning: Meaning) -> Option:
    option = next((option for option in sighting.options if option.meaning == meaning), None)
    if option is None:
        raise CannotAnswer(f"it has no option that {'denies' if meaning == 'deny' else 'allows just this once'}")
    return option


def keys_to_deny(at: float, sighting: Sighting, typing: Typing) -> str:
    rules = sighting.keys
    if sighting.type == "credential" and isinstance(rules, LineKeys):
        return "\x03"
    if isinstance(rules, MenuKeys) and rules.verified and rules.deny_with_escape and not sighting.blocked:
        return keys.SEQUENCES[keys.ESCAPE]
    return keys_to_choose(at, sighting, typing, option_for(sighting, "deny"))


def keys_to_type(sighting: Sighting, typing: Typing, text: str) -> str:
    rules = sighting.keys
    if not isinstance(rules, LineKeys):
        raise CannotAnswer("it takes a choice from its options, not typed text")
    begun = bool(sighting.typed or typing.line)
    if begun and not rules.clear:
        raise CannotAnswer("an answer is being typed")
    return (rules.clear or "" if begun else "") + text + "\r"


def keys_to_choose(at: float, sighting: Sighting, typing: Typing, option: Option) -> str:
    rules = sighting.keys
    if isinstance(rules, LineKeys):
        return keys_to_type(sighting, typing, option.key or option.label)
    if sighting.blocked or typing.editing(at, sighting):
        raise CannotAnswer(sighting.blocked or "an option is being edited")
    if not rules.verified:
        raise CannotAnswer("the keys of this menu are not known")
    if rules.digits == "choose" and option.key and len(option.key) == 1:
        return option.key
    index, highlight = sighting.options.index(option), typing.highlight(at, sighting)
    back, forward = (keys.SEQUENCES[name] for name in list(rules.moves)[:2])
    if not rules.wraps:  # to the top first, which works from anywhere
        return back * (len(sighting.options) - 1) + forward * index + "\r"
    if highlight is None:
        raise CannotAnswer("the highlight cannot be seen")
    return back * (highlight - index) + forward * (index - highlight) + "\r"
