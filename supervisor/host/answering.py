"""Answers the open question for the policy, or for a person who is not at the terminal."""

import math
from typing import Literal, NamedTuple

import msgspec

from journal.records import Evaluation
from supervisor import answer_keys, comparing
from supervisor.adapters.sighting import LineKeys, Meaning, Sighting
from supervisor.answer_keys import CannotAnswer
from supervisor.answers import Typing
from supervisor.control.cards import card_of, only_deny
from supervisor.control.protocol import Card, Decide, Refusal, line_problem
from supervisor.desk import Decider, Keystrokes
from supervisor.detection import DRAWING, Occurrence
from supervisor.pipeline import Pipeline
from supervisor.policy.pace import Pace
from supervisor.policy.question import Question
from supervisor.policy.rules import Policy
from supervisor.policy.verdict import Verdict, evaluate
from supervisor.prompts import prompt_id, prompt_record, prompt_text

STILL = 0.15  # seconds for which a question must not have changed before it is answered
_RETRY = 0.05
_ENTER_AFTER = 0.4


class _Evaluated(NamedTuple):
    occurrence: Occurrence
    revision: int
    verdict: Verdict


class _Unentered(NamedTuple):
    """A letter that was sent without Enter, which follows only if the program turns out to want it."""

    occurrence: Occurrence
    letter: str
    enter_at: float


def _load_shell_parser() -> None:
    """While the agent starts, rather than while its first question waits."""
    from supervisor.risk.commands import rate_command

    rate_command(["true"], None)


class Answering:
    def __init__(self, pipeline: Pipeline, policy: Policy, pace: Pace) -> None:
        self._pipeline, self._policy, self._pace = pipeline, policy, pace
        self._start, self._detector, self._desk = pipeline.recorder.start, pipeline.detector, pipeline.desk
        self._digest = policy.digest()
        self._evaluated: _Evaluated | None = None
        self._answered: Occurrence | None = None  # never answered automatically again
        self._retry = 0.0
        self._unentered: _Unentered | None = None
        if policy.rules:
            _load_shell_parser()

    @property
    def deadline(self) -> float:
        return min(self._evaluation_due(), self._unentered.enter_at if self._unentered else math.inf)

    def advance(self, now: float) -> None:
        self._pipeline.catch_up(now)
        if self._unentered and now >= self._unentered.enter_at:
            self._press_enter(self._unentered.occurrence, self._unentered.letter)
        if now >= self._evaluation_due():
            self._evaluate(now)

    # The policy

    def _evaluation_due(self) -> float:
        current = self._detector.current
        if not current or current.answered is not None or current.missing is not None or self._verdict(current):
            return math.inf
        unsure = current.sighting.loading or current.typed_ahead
        return max(current.changed + (DRAWING + STILL if unsure else STILL), self._retry)

    def _verdict(self, occurrence: Occurrence) -> Verdict | None:
        last = self._evaluated
        return last.verdict if last and last.occurrence is occurrence and last.revision == occurrence.revision else None

    def _evaluate(self, now: float) -> None:
        current, sighting = self._detector.current, self._on_screen()
        if not current or not sighting:
            self._retry = now + _RETRY
            return
        record = prompt_record(self._start, current)
        question = Question.of(self._start.adapter, self._start.directory, record, prompt_text(current))
        verdict, keys = evaluate(self._policy, question, self._pace, now), ""
        if verdict.action != "ask":
            try:
                keys = self._keys(now, sighting, verdict.action)
            except CannotAnswer:
                verdict = verdict.held_back("cannot_answer")
            if current is self._answered or sighting.loading:
                verdict = verdict.held_back("answered_before" if current is self._answered else "partial")
            elif self._desk.person_is_typing(now):
                verdict = verdict.held_back("person_typing")
        self._evaluated = _Evaluated(current, current.revision, verdict)
        self._pipeline.recorder.record(
            Evaluation(
                at=now, prompt=record.prompt, revision=current.revision, policy=self._digest, **verdict._asdict()
            )
        )
        if verdict.action != "ask":
            decider = Decider("policy", "policy", rule=verdict.rule)
            self._answer(now, current, "once" if verdict.action == "allow" else "deny", decider, keys)

    # People

    def ready_at(self) -> float:
        """When a person's answer can next be checked against a question that has stopped changing."""
        return self._detector.current.changed + STILL if self._detector.current else 0.0

    def decide(self, now: float, request: Decide, actor: str) -> Keystrokes:
        current, sighting = self._detector.current, self._on_screen()
        if not current or prompt_id(self._start.session, current) != request.prompt:
            raise Refusal("late", "that prompt is no longer waiting: it was answered or withdrawn")
        if current.answered is not None and not current.stuck:
            raise Refusal("second", "that prompt has just been answered")
        if not sighting or request.revision not in (None, current.revision):
            raise Refusal("stale", "the screen has changed since that prompt was read; look at it again")
        try:
            meaning, keys = self._read_request(now, sighting, request)
        except CannotAnswer as error:
            raise Refusal("cannot_answer", f"cannot answer that prompt so: {error}; attach to answer it") from None
        if meaning != "deny" and (why := only_deny(self._verdict(current))):
            self._desk.typing.chosen = None
            raise Refusal("deny_only", why)
        if sighting.type == "credential":
            self._desk.guard_secret(sighting, request.text)
        return self._answer(now, current, meaning, Decider("person", "socket", actor), keys)

    def _read_request(self, now: float, sighting: Sighting, request: Decide) -> tuple[Meaning, str]:
        typing = self._desk.typing
        if request.answer in ("allow", "deny"):
            return "once" if request.answer == "allow" else "deny", self._keys(now, sighting, request.answer)
        if request.answer == "option":
            if request.text not in map(str, range(1, len(sighting.options) + 1)):
                raise CannotAnswer(f"it has {len(sighting.options)} options")
            option = sighting.options[int(request.text) - 1]
            keys = answer_keys.keys_to_choose(now, sighting, typing, option)
            typing.chosen = option
            return option.meaning, keys
        if problem := line_problem(request.text):
            raise Refusal("bad_line", f"that line cannot be sent: {problem}")
        if (sighting.type == "credential") != (request.answer == "secret"):
            how = "give it with --secret" if sighting.type == "credential" else "it would be echoed"
            raise Refusal(
                "secret", f"that prompt {'asks' if request.answer == 'text' else 'does not ask'} for a secret: {how}"
            )
        keys = answer_keys.keys_to_type(sighting, typing, request.text)
        meaning = sighting.keys.read(request.text) if isinstance(sighting.keys, LineKeys) else None
        if meaning is None:
            raise CannotAnswer("the agent does not take that answer")
        return meaning, keys

    def card(self, now: float) -> Card | None:
        current = self._detector.current
        if not current or current.missing is not None or (current.answered is not None and not current.stuck):
            return None
        card = card_of(self._start, current, now, self._verdict(current))
        return msgspec.structs.replace(
            card,
            cannot_allow=card.cannot_allow or self._obstacle(now, current.sighting, "allow"),
            cannot_deny=self._obstacle(now, current.sighting, "deny"),
            policy_reason="answer_not_taken" if current.stuck else card.policy_reason,
        )

    def _obstacle(self, now: float, sighting: Sighting, action: Literal["allow", "deny"]) -> str | None:
        try:
            self._keys(now, sighting, action)
        except CannotAnswer as error:
            return str(error)
        return None

    # For both the policy and people

    def _on_screen(self) -> Sighting | None:
        """The current question as the screen shows it at this moment, if it does."""
        current, (sighting, same) = self._detector.current, self._detector.peek()
        return sighting if current and sighting and same and comparing.shows(sighting, current.sighting) else None

    def _keys(self, now: float, sighting: Sighting, action: str) -> str:
        if action == "deny":
            return answer_keys.keys_to_deny(now, sighting, self._desk.typing)
        return answer_keys.keys_to_choose(now, sighting, self._desk.typing, answer_keys.option_for(sighting, "once"))

    def _answer(self, now: float, occurrence: Occurrence, meaning: Meaning, decider: Decider, keys: str) -> Keystrokes:
        rules = occurrence.sighting.keys
        if isinstance(rules, LineKeys) and rules.single_key and len(keys) == 2:
            # If the letter alone is the answer, an Enter after it would answer whatever comes next.
            keys, self._unentered = keys[0], _Unentered(occurrence, keys[0], now + _ENTER_AFTER)
        keystrokes = self._desk.decide(now, meaning, decider, keys, remote=True)
        self._answered, self._desk.typing = occurrence, Typing()
        return keystrokes

    def _press_enter(self, occurrence: Occurrence, letter: str) -> None:
        self._unentered = None
        sighting = self._on_screen() if self._detector.current is occurrence else None
        if sighting and sighting.typed == letter and occurrence.answered is not None:
            self._desk.outbox.append(Keystrokes("\r"))
