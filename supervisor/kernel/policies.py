"""Loop policies. Each is a value with no state: what it needs to know, it reads from the session's events."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from subprocess import CompletedProcess
from typing import Literal

import msgspec

from supervisor.kernel import events as kinds
from supervisor.kernel.device import Device, Rebuildable, messages_of
from supervisor.kernel.events import Event, History
from supervisor.kernel.messages import Message, Model, Request, Text, estimate_tokens
from supervisor.kernel.outcomes import Error, Ok, Outcome, Refused
from supervisor.kernel.session import Session
from supervisor.kernel.tools import Tool, as_text, as_tool


class ContextExceeded(Exception):
    """Even the newest beat alone does not fit."""


def _beats(events: Iterable[Event]) -> dict[str, list[Event]]:
    """Each beat that made a request, with its events."""
    beats: dict[str, list[Event]] = {}
    for event in events:
        if event.beat and (event.kind == kinds.REQUEST or event.beat in beats):
            beats.setdefault(event.beat, []).append(event)
    return beats


def _at_least(minimum: int, **values: int | None) -> None:
    for name, value in values.items():
        if value is not None and value < minimum:
            raise ValueError(f"{name} is at least {minimum}, not {value}")


class Window(Rebuildable, frozen=True, kw_only=True):
    """A fold of the last `tail` beats, and of fewer if that is what it takes to `fit` so many tokens."""

    tail: int
    keep_seed: bool = False  # keep what came before the first beat
    fit: int | None = None

    def __post_init__(self) -> None:
        _at_least(1, tail=self.tail, fit=self.fit)

    def __call__(self, events: Sequence[Event], device: Device) -> Request:
        names = list(_beats(events))
        for dropped in range(max(len(names) - self.tail, 0), max(len(names), 1)):
            request = device.request(messages_of(self._kept(events, names, dropped)))
            if self.fit is None or estimate_tokens(request) <= self.fit:
                return request
        raise ContextExceeded(f"the newest beat does not fit in {self.fit} tokens")

    def _kept(self, events: Sequence[Event], names: list[str], dropped: int) -> Sequence[Event]:
        if not dropped:
            return events
        first, start = (next(i for i, e in enumerate(events) if e.beat == name) for name in (names[0], names[dropped]))
        gone = set(names[:dropped])
        return [*events[: first * self.keep_seed], *(event for event in events[start:] if event.beat not in gone)]


class Carry(Rebuildable, frozen=True, kw_only=True):
    """A filter that tells the model, in one short note at the front, what failed in the last beat."""

    max_bytes: int = 512

    def __post_init__(self) -> None:
        _at_least(4, max_bytes=self.max_bytes)

    def __call__(self, request: Request, events: History) -> Request:
        last = next(reversed(_beats(events).values()), [])
        reasons = [event.data["error"] for event in last if event.kind == kinds.FAILED]
        reasons += [event.data["result"] for event in last if event.kind == kinds.RESULT and not event.labels["ok"]]
        if not reasons:
            return request
        note = f"The last step failed: {'; '.join(reasons)}".encode()
        note = note if len(note) <= self.max_bytes else note[: self.max_bytes - 3] + b"..."
        message = Message("user", (Text(note.decode(errors="ignore")),))
        return request.with_(messages=(message, *request.messages))


def _calls_made(beat: Sequence[Event]) -> object:
    calls = [(event.labels["name"], event.data["arguments"]) for event in beat if event.kind == kinds.CALL]
    return msgspec.json.encode(calls, order="sorted") if calls else None


@dataclass(frozen=True, kw_only=True)
class Stagnation:
    """Ask it between beats. `signature` gives None for a beat that cannot count as a repeat."""

    same: int = 3
    no_progress: int = 2
    signature: Callable[[Sequence[Event]], object] = _calls_made

    def __post_init__(self) -> None:
        _at_least(2, same=self.same)
        _at_least(1, no_progress=self.no_progress)

    def __call__(self, session: Session) -> Literal["repeated", "no_progress"] | None:
        beats = list(_beats(session.events()).values())
        signatures = [self.signature(beat) for beat in beats[-self.same :]]
        if signatures and signatures[0] is not None and signatures.count(signatures[0]) == self.same:
            return "repeated"
        responses = (event for beat in beats[-self.no_progress :] for event in beat if event.kind == kinds.RESPONSE)
        moved = any(block.get("text", "a call").strip() for event in responses for block in event.data["content"])
        return "no_progress" if len(beats) >= self.no_progress and not moved else None


@dataclass(frozen=True, kw_only=True)
class Retry:
    """Gives the seconds to wait before another attempt, or None if there should be none. The first try is attempt 1."""

    max: int = 3
    kinds: Collection[str] | None = None  # retry these and only these, whether or not they are retryable

    def __post_init__(self) -> None:
        _at_least(1, max=self.max)

    def __call__(self, outcome: Outcome, attempt: int) -> float | None:
        if not isinstance(outcome, Error) or attempt >= self.max:
            return None
        wanted = outcome.retryable if self.kinds is None else outcome.kind in self.kinds
        return (outcome.retry_after or 0.0) if wanted else None


def _hopeless(outcome: Outcome) -> bool:
    return isinstance(outcome, Refused) or (isinstance(outcome, Error) and not outcome.retryable)


@dataclass(frozen=True)
class Escalate:
    """Gives the device for the next beat: one with the strong model, or the very same."""

    strong: Model
    _: KW_ONLY
    when: Callable[[Outcome], bool] = _hopeless

    def __call__(self, outcome: Outcome, device: Device) -> Device:
        return device.with_(model=self.strong) if self.when(outcome) else device


@dataclass(frozen=True, kw_only=True)
class Tokens:
    """A cost: the request's size in tokens."""

    count: Callable[[Request], int] = estimate_tokens

    def __call__(self, request: Request) -> int:
        return max(self.count(request), 1)


@dataclass(frozen=True)
class ResultCap:
    """Wraps tools, so that a result over `share` of the `room` for input is replaced by a note that says so."""

    room: int  # the context window less the longest answer, in tokens
    _: KW_ONLY
    share: float = 0.25

    def __post_init__(self) -> None:
        if not 0 < self.share <= 1 or self.room < 1:
            raise ValueError("room is at least 1, and share is above 0 and at most 1")

    def __call__(self, tools: Iterable[Tool | Callable[..., object]]) -> list[Tool]:
        return [self._capped(as_tool(each)) for each in tools]

    def _capped(self, original: Tool) -> Tool:
        def run(**arguments: object) -> object:
            text, limit = as_text(original.run(**arguments)), int(self.room * self.share)
            if (tokens := estimate_tokens(text)) <= limit:
                return text
            advice = "The result is too large to show. Ask for less of it."
            return {"ok": False, "reason": "result_too_large", "tokens": tokens, "limit": limit, "error": advice}

        return replace(original, run=run)


@dataclass(frozen=True)
class Checked:
    ok: bool
    reason: Literal["passed", "failed", "unchanged", "not_checked"]


@dataclass(frozen=True)
class Verdict:
    """Runs a check of the work, such as the tests, and journals it under the beat. The only policy that writes."""

    run: Callable[[], CompletedProcess[str]] | None = None
    _: KW_ONLY
    changed: Callable[[], bool] | None = None
    kind: str = "verify"

    def __call__(self, session: Session, outcome: Ok) -> Checked:
        if self.run is None:
            return Checked(False, "not_checked")
        done = self.run()
        labels = {"ok": done.returncode == 0, "exit_code": done.returncode}
        session.append(self.kind, {"stdout": done.stdout, "stderr": done.stderr}, beat=outcome.beat, labels=labels)
        if done.returncode:
            return Checked(False, "failed")
        return Checked(False, "unchanged") if self.changed and not self.changed() else Checked(True, "passed")
