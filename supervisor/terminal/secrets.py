"""Finds secrets in plain text: by their form, by the user's patterns, and by remembering those already seen."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any

import re2

from supervisor.terminal.secret_forms import FORMS, SECRET_VARIABLE, UNFINISHED, Span, looks_random

MASK = "∗"  # one cell wide, and unlike * it means nothing to a shell

_FRAGMENT, _WORDY_FRAGMENT = 8, 12
_MAX_FRAGMENTS = 3000
_MAX_SECRET = 4096
_RECOMPILES_PER_BURST = 8
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}=*")
_MIXED_CASE = re.compile(r"[a-z][A-Z].*[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[a-z]{2}[A-Z]{2}")


def compile_linear(expression: str | bytes) -> Any:
    """Compile with RE2, whose time is linear whatever the pattern. Raises `re2.error`."""
    options = re2.Options()
    options.log_errors = False
    return re2.compile(expression, options)


@cache
def _forms() -> list[Any]:
    return [compile_linear(form.expression) for form in FORMS]


def environment_secrets(environment: Mapping[str, str]) -> list[str]:
    """The values of secret-looking variables, short of those that are paths or too short to be told from words."""
    return [
        line
        for name, value in environment.items()
        if SECRET_VARIABLE.search(name) and not re.match(r"[~.]?/[\w.-]+/[\w./-]*$", value)
        for line in value.splitlines()
        if len(line) >= 6 and not line.startswith("-----")
    ]


class Secrets:
    def __init__(self, known: Iterable[str] = (), patterns: Iterable[str] = ()) -> None:
        self._patterns = [compile_linear(pattern) for pattern in patterns]
        self._gate = compile_linear("|".join(f"(?:{form.expression})" for form in FORMS).encode())
        self._given = {value: _fragments(value) for value in known}
        self._learned: dict[str, list[str]] = {}
        self._owners: dict[str, str] = {}
        self._known: Any = None
        self._stale = bool(self._given)
        self._recompiles = 0
        self.generation = 0  # changes whenever the same text could give other spans

    def begin_burst(self) -> None:
        """Output full of new secrets must not cost a compilation for each."""
        self._recompiles = _RECOMPILES_PER_BURST
        self._refresh()

    def suspects(self, text: str) -> bool:
        """A quick test that is true of any text in which `find` would find something."""
        data = text.encode()
        if self._gate.search(data) or (self._known and self._known.search(data)):
            return True
        return any(pattern.search(data) for pattern in self._patterns)

    def find(self, text: str) -> list[Span]:
        if not self.suspects(text):
            return []
        spans = [
            span
            for form, compiled in zip(FORMS, _forms(), strict=True)
            for found in compiled.finditer(text)
            for span in form.spans(found)
        ]
        for pattern in self._patterns:
            spans += [found.span(1 if pattern.groups and found[1] else 0) for found in pattern.finditer(text)]
        for start, end in spans:
            if end - start >= 20 or (end - start >= _FRAGMENT and looks_random(text[start:end])):
                self.learn(text[start:end])
        return spans + list(self._remembered(text))

    def unfinished(self, text: str) -> Span | None:
        """The end of the text, if more output could make a secret of it."""
        if found := UNFINISHED.search(text):
            return found.span(1)
        for secret in chain(self._given, self._learned):
            start = text.rfind(secret[:4], -_WORDY_FRAGMENT)
            if start >= 0 and secret.startswith(text[start:]):
                return start, len(text)
        return None

    def learn(self, secret: str) -> None:
        """Remember a secret, in memory only, so that any long piece of it is known without its context."""
        secret = secret[:_MAX_SECRET]
        if any(secret in known for known in chain(self._learned, self._given)):
            return
        self._learned = {known: pieces for known, pieces in self._learned.items() if known not in secret}
        self._learned[secret] = _fragments(secret)
        while len(self._learned) > 64 or sum(map(len, self._learned.values())) > _MAX_FRAGMENTS:
            del self._learned[next(iter(self._learned))]
        self._stale = True
        self._refresh()

    def mask(self, text: str, mask: str = MASK) -> str:
        """Mask text that is not drawn on a screen, such as an argument or a window title."""
        self.begin_burst()
        return self._cover(text, mask)

    def mask_arguments(self, argv: Sequence[str]) -> list[str]:
        """An option and its value are separate words, so the words are masked as one line."""
        line, start = self.mask(" ".join(argv)), 0
        masked: list[str] = []
        for word in argv:
            secret_option = bool(masked) and masked[-1].startswith("--") and SECRET_VARIABLE.search(masked[-1])
            masked.append(MASK * len(word) if secret_option else line[start : start + len(word)])
            start += len(word) + 1
        return masked

    def mask_payload(self, text: str) -> str:
        """Mask a control string, where a secret may also be in base64."""
        return self._cover(_BASE64.sub(self._mask_encoded, text), "*")

    def _cover(self, text: str, mask: str) -> str:
        spans = self.find(text)
        if not spans:
            return text
        cells = list(text)
        for start, end in spans:
            cells[start:end] = [char if char.isspace() else mask for char in text[start:end]]
        return "".join(cells)

    def _mask_encoded(self, found: re.Match[str]) -> str:
        digits = found[0].rstrip("=")
        decoded = base64.b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==").decode("latin-1")
        masked = self._cover(decoded, "*")
        return found[0] if masked == decoded else base64.b64encode(masked.encode("latin-1")).decode()

    def _refresh(self) -> None:
        if self._stale and self._recompiles:
            self._recompiles -= 1
            self._stale = False
            self.generation += 1
            self._owners = {
                piece: secret for secret, pieces in (self._learned | self._given).items() for piece in pieces
            }
            self._known = compile_linear("|".join(map(re2.escape, self._owners)))

    def _remembered(self, text: str) -> Iterator[Span]:
        for found in self._known.finditer(text) if self._known else ():
            secret, (start, end) = self._owners[found[0]], found.span()
            shift = start - secret.index(found[0])
            while start > max(shift, 0) and text[start - 1] == secret[start - 1 - shift]:
                start -= 1
            while end < min(len(secret) + shift, len(text)) and text[end] == secret[end - shift]:
                end += 1
            yield start, end


def _fragments(secret: str) -> list[str]:
    """Pieces that give the secret away. A piece that could be a word is longer, or a planted "secret" could hide it."""
    pieces = []
    for start in range(0, len(secret) - _FRAGMENT + 1, 1 if len(secret) <= 100 else _FRAGMENT):
        piece = secret[start : start + _FRAGMENT]
        if looks_random(piece) or _MIXED_CASE.search(piece):
            pieces.append(piece)
        elif start + _WORDY_FRAGMENT <= len(secret):
            pieces.append(secret[start : start + _WORDY_FRAGMENT])
    return pieces or [secret]
