"""What secrets look like. Where it can, a form goes by what comes before the secret, as that arrives first."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Span = tuple[int, int]

# No shell syntax, so that masking a value never hides the command next to it.
_VALUE = r"[!#-%*-:=?-\[\]-_a-z~\x00\x{a1}-\x{1fff}\x{3040}-\x{d7af}]+"
_QUOTE = r"""\\?["']"""
_TOKEN = r"[\w-]+(?:(?:\.+|…)[\w-]+)*"
_BOUNDARY = r"(?:\b|\\[nt])"
_PASSWORD = r"pass(?:word|wd|phrase)|[_.-]pass|[_.-]pwd"
_NAME = rf"{_PASSWORD}|secret(?:[_-]?key(?:_base)?)?|token|(?:api|access|private|account)[_-]?key|credentials?|_auth"
_VENDORS = (
    r"gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|sk-(?:ant|proj|or|svcacct|admin|test|live)-"
    r"|[sr]k_(?:live|test)_|whsec_|pypi-AgE|dop_v1_|shpat_|dckr_pat_|AIza|ya29\.|GOCSPX-|AGE-SECRET-KEY-1|AKIA"
)
_SHORT_VENDORS = r"hf_|npm_|gsk_|xai-|pplx-|r8_"

SECRET_VARIABLE = re.compile(rf"(?i)(?:{_NAME}|_key|_pat)(?:_?\d+)?$")
KEY_HEADER = re.compile(r"BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----")
# Cut short by the end of the output so far, these could still turn out to be secrets.
UNFINISHED = re.compile(
    rf"(?:\b(?:sk-|{_SHORT_VENDORS}|eyJ|ASIA)|Bearer |(?i:{_NAME})[\"']?(?:: | = )|_KEY=)([\w./+=-]+)$"
)

_PLACEHOLDER = re.compile(
    r"(?i)true|false|yes|no|on|off|none|null|nil|undefined|str|string|bytes|required|optional|empty|unset|[01]"
    r"|[*x.#_-]+|\[.*|[$%=].*|your[\w-]*"
)
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z_.]*")
_SHELL_SYNTAX = re.compile(r"[;|&<>`]|\$[({]")
_WORD_BEFORE = re.compile(r"[\w.-]*$")


def looks_random(text: str) -> bool:
    return any(map(str.isdigit, text)) and any(map(str.isalpha, text))


def _whole(found: Any) -> Iterator[Span]:
    yield found.span(1)


def _if_random(found: Any) -> Iterator[Span]:
    if looks_random(found[1]) or len(found[1]) >= 20:
        yield found.span(1)


def _unless_placeholder(found: Any) -> Iterator[Span]:
    if not _PLACEHOLDER.fullmatch(found[1]):
        yield _trimmed(found, 1)


def _unless_port(found: Any) -> Iterator[Span]:
    if not re.fullmatch(r"\d+\W*|[A-Z_]+|port\W*", found[1]):
        yield from _unless_placeholder(found)


def _trimmed(found: Any, group: int) -> Span:
    return found.start(group), found.start(group) + len(found[group].rstrip("$,"))


def _assigned(found: Any) -> Iterator[Span]:
    """Tell a secret from source code and prose that merely mention one."""
    keyword, operator, value = found[1], found[2], found[3].rstrip("$,")
    before = _WORD_BEFORE.search(found.string[max(found.start() - 64, 0) : found.start()])
    name = (before[0] if before else "") + keyword
    following = found.string[found.start(3) + len(value) :][:8]
    if not value or _PLACEHOLDER.fullmatch(value) or value.startswith(":"):
        return
    if operator == "=" and (name.isupper() or name.startswith("--")):
        secret = True
    elif following.startswith("(") or re.match(r"[A-Za-z_.]+\[", value):
        secret = False
    elif _IDENTIFIER.fullmatch(value):
        in_code = "." in value or following[:1] in (",", ")") or SECRET_VARIABLE.search(value)
        in_settings = operator == ": " and re.fullmatch(_PASSWORD, keyword) and not following.strip()
        secret = not in_code and bool(operator == "=" or in_settings or (len(value) >= 20 and "_" not in value))
    else:
        secret = operator == "=" or looks_random(value) or len(value) >= 12 or bool(re.match(_PASSWORD, keyword))
    if secret:
        yield _trimmed(found, 3)


def _quoted(found: Any) -> Iterator[Span]:
    """The quote may really be a closing one, so whatever could be shell syntax stays readable."""
    value = found[1].rstrip("\\")
    if _PLACEHOLDER.fullmatch(value) or value[:1] in " ,:)]}":
        return
    if (syntax := _SHELL_SYNTAX.search(value)) and (" " in value or syntax[0][0] in "$`"):
        value = value[: syntax.start()]
    for piece in re.finditer(r"[^;|&<>]+", value):
        yield found.start(1) + piece.start(), found.start(1) + piece.end()


class Form(NamedTuple):
    expression: str  # RE2
    spans: Callable[[Any], Iterator[Span]] = _whole


FORMS = (
    Form(rf"{_BOUNDARY}(?:{_VENDORS})((?:\.+|…)?{_TOKEN})"),
    Form(rf"(?:{_VENDORS})([\w-]{{20}}[\w-]*)", _if_random),
    Form(rf"{_BOUNDARY}sk-([\w-]{{6}}[\w-]*)", _if_random),
    Form(rf"{_BOUNDARY}(?:{_SHORT_VENDORS}|ASIA)([A-Za-z0-9]{{16}}[A-Za-z0-9]*)", _if_random),
    Form(rf"{_BOUNDARY}eyJ([\w-]{{8}}{_TOKEN})"),
    Form(r"hooks\.slack\.com/services/([\w/]+)"),
    Form(rf"((?i:{_NAME}))(?:_?\d+)?(?:{_QUOTE})?(=|: | += +|:= |: +|:)({_VALUE})", _assigned),
    Form(rf"""(?i:{_NAME})(?:_?\d+)?(?:{_QUOTE})? *(?:=|:|:=|=>) *{_QUOTE}([^"'\n│┃…]+)""", _quoted),
    Form(rf"_(?:KEY|PAT)=(?:{_QUOTE})?({_VALUE})", _if_random),
    Form(rf"(?:--[\w-]*(?:{_NAME})|sshpass -p) (?:{_QUOTE})?([\w+/]{_VALUE})", _unless_placeholder),
    Form(rf"curl .*(?:-u|--user)[ =](?:{_QUOTE})?[\w.@-]+:({_VALUE})", _unless_placeholder),
    Form(
        rf"(?i:authorization)(?:{_QUOTE})? ?[:=] ?(?:{_QUOTE})?(?i:bearer|basic|token|bot)[ :]+({_VALUE})",
        _unless_placeholder,
    ),
    Form(rf"(?:(?i:authorization)(?:{_QUOTE})?: (?:{_QUOTE})?|Bearer |(?i:cookie): [\w-]+=)({_VALUE})", _if_random),
    Form(r"://[\w.%+-]*:([!#-%*-.0-:=?-\[\]-_a-z~]+)@", _unless_placeholder),
    Form(r"://[\w.%+-]+:([\w.!%*+=~-]+)(?m:$)", _unless_port),
    Form(r"PRIVATE KEY-----(?:\\+[rn]| )*([A-Za-z0-9+/]{16}(?:[A-Za-z0-9+/= ]|\\+[rn])*)"),
)
