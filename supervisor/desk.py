"""Stands between keys and the agent: an answer becomes a decision first, and each decision gets its delivery."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from journal.records import Decision, DecisionOutcome, Delivery, DeliveryStatus, TypedAhead, Via, Withdrawal
from supervisor import comparing
from supervisor.adapters import generic
from supervisor.adapters.sighting import LineKeys, Meaning, Sighting
from supervisor.answers import LINE_ENDS, Typing
from supervisor.detection import Detector, Left, Occurrence
from supervisor.prompts import prompt_id
from supervisor.recorder import Recorder
from supervisor.terminal import keys
from supervisor.terminal.keys import Key
from supervisor.terminal.masker import Masker

_REACTION = 0.4  # seconds that a menu gets to act on one answer before it is given more keys
_IN_FLIGHT = 1.0  # a dialog that leaves this soon after a key that we could not read may have been answered by it
_OUTCOMES: dict[Meaning, DecisionOutcome] = {
    "once": "allowed",
    "always": "allowed",
    "deny": "denied",
    "other": "answered",
}


class Decider(NamedTuple):
    by: Literal["person", "policy"] | None
    via: Via | None
    actor: str | None = None
    rule: str | None = None


@dataclass(eq=False)
class Keystrokes:
    """Input on its way to the agent."""

    data: str
    waits: bool = False  # until everything recorded so far is durable
    stops: bool = False  # Escape or Ctrl-C: it approves nothing, so it passes even if the journal fails
    meaning: Meaning | None = None
    remote: bool = False  # chosen by the policy, or by someone who is not looking at this screen
    sent: bool = False
    dropped: bool = False
    delivery: tuple[DeliveryStatus, str | None] | None = None


class Desk:
    def __init__(self, recorder: Recorder, detector: Detector, masker: Masker) -> None:
        self.outbox: deque[Keystrokes] = deque()
        self.typing = Typing()
        self._recorder, self._detector, self._masker = recorder, detector, masker
        self._live = recorder.start.source == "seen"
        self._held: deque[tuple[Key, Decider]] = deque()
        self._held_for: Occurrence | None = None
        self._answer: Keystrokes | None = None  # of the decision that has no delivery yet
        self._tentative = False
        self._unread_key = -math.inf

    # Keys

    def press(self, at: float, pressed: Sequence[Key], decider: Decider) -> None:
        for key in pressed:
            if key.name == keys.REPORT:
                self._forward(key.raw)
            else:
                self._held.append((key, decider))
        if self._held and (not self._held_for or at >= self.deadline):
            self.release(at)

    @property
    def deadline(self) -> float:
        """When keys that wait for a menu to react are read anyway."""
        occurrence = self._held_for
        if not occurrence:
            return math.inf
        reacting = occurrence is self._detector.current and occurrence.answered is not None
        return (occurrence.answered or 0.0) + _REACTION if reacting else 0.0

    def release(self, at: float) -> None:
        early, self._held_for = self._held_for, None
        sighting = self._question(at)
        while self._held:
            current = self._detector.current
            if sighting and current and current.answered is not None and not self._tentative:
                menu = not isinstance(sighting.keys, LineKeys)
                if menu and self._live and at < current.answered + _REACTION:
                    self._held_for = current
                    return
                if not current.stuck and (not menu or at < current.answered + _REACTION):
                    sighting = None
            key, decider = self._held.popleft()
            if not sighting or not current:
                self._type_ahead(at, key)
            elif early and early is not current:  # typed before this question could be seen
                self._read(at, key, sighting, decider._replace(by=None, actor=None))
            else:
                self._read(at, key, sighting, decider)

    def person_is_typing(self, at: float) -> bool:
        """At the question itself, or in the middle of a line whose next keys would land on it."""
        return (
            self.typing.for_question
            or bool(self._held)
            or (bool(self.typing.line) and at < self._unread_key + _IN_FLIGHT)
        )

    def sees_question(self) -> bool:
        return bool(self._detector.current or self._peek()[0])

    def _peek(self) -> tuple[Sighting | None, bool]:
        sighting, same = self._detector.peek()
        typed = "" if self.typing.for_question else self.typing.line.strip()
        if sighting and not same and len(typed) > 3 and (sighting.line or "").rstrip().endswith(typed):
            return None, False  # the person's own words
        return sighting, same

    def _question(self, at: float) -> Sighting | None:
        sighting, same = self._peek()
        if not sighting:
            return None
        current = self._detector.current
        if not same or not current or comparing.signature(sighting) != current.signature:
            self._detector.hasten(at)
        return sighting

    def _read(self, at: float, key: Key, sighting: Sighting, decider: Decider) -> None:
        meaning, rules = self.typing.read(at, key, sighting), sighting.keys
        if sighting.type == "credential":
            self.guard_secret(sighting, self.typing.line if meaning else "")
        final = meaning is not None
        if not final and isinstance(rules, LineKeys) and rules.single_key and self.typing.line:
            # Only the program knows whether it wants Enter too, and by then it would be too late to write ahead.
            guess = rules.read(self.typing.line)
            standing = self._tentative and self._answer is not None and self._answer.meaning == guess
            alone = len(self.typing.line) == 1 and not (self._held and self._held[0][0].name in LINE_ENDS)
            meaning = guess if standing or (alone and guess != "other") else None
        if self._tentative and self._answer and self._answer.meaning == meaning:
            self._forward(key.raw)
        elif meaning:
            self.decide(at, meaning, decider, key.raw, stops=key.name in (keys.ESCAPE, keys.INTERRUPT))
        else:
            if self._tentative:
                self._take_back(at, "edited")
            if key.name in (keys.CLICK, keys.UNKNOWN):
                self._unread_key = at
            self._forward(key.raw)
        self._tentative = meaning is not None and not final
        if final:
            self.typing = Typing()

    def guard_secret(self, sighting: Sighting, answer: str) -> None:
        self._masker.withhold_answer()
        if len(answer) >= 6 and not generic.ASKS_FOR_NAME.search(sighting.question):
            self._masker.secrets.learn(answer)

    def _type_ahead(self, at: float, key: Key) -> None:
        self._unread_key = at
        if key.name == keys.INTERRUPT:
            self.typing = Typing()
        elif key.name not in LINE_ENDS:
            self.typing.edit_line(key)
        else:
            answers = generic.could_answer(self.typing.line) and not self.typing.garbled
            self.typing = Typing()
            if answers != self._detector.typed_ahead:
                self._detector.set_typed_ahead(at, answers)
                self._recorder.record(TypedAhead(at=at, pending=answers))
            if answers:
                self.outbox.append(Keystrokes(key.raw, waits=True))
                return
        self._forward(key.raw)

    def _forward(self, data: str) -> None:
        if self.outbox and not self.outbox[-1].waits:
            self.outbox[-1].data += data
        else:
            self.outbox.append(Keystrokes(data))

    # Decisions and deliveries

    def decide(
        self, at: float, meaning: Meaning, decider: Decider, data: str, stops: bool = False, remote: bool = False
    ) -> Keystrokes:
        """Record a decision on the current question, and queue the keys that carry it out."""
        occurrence = self._detector.current
        assert occurrence
        if self._answer:
            self._take_back(at, "superseded")
        seen = decider.by is not None
        self._record_decision(at, occurrence, _OUTCOMES[meaning] if seen else "unobserved", meaning, decider)
        self._detector.answer(at)
        self._tentative = False
        self._answer = Keystrokes(data, waits=True, stops=stops, meaning=meaning, remote=remote, sent=not self._live)
        self.outbox.append(self._answer)
        return self._answer

    def drop(self, at: float, keystrokes: Keystrokes, reason: str) -> None:
        """These keys will not be sent."""
        keystrokes.dropped = True
        if keystrokes is self._answer:
            self._take_back(at, reason)

    def stuck(self, at: float, occurrence: Occurrence) -> None:
        if self._answer and self._answer.sent and not self._tentative:
            self._deliver(at, occurrence, "uncertain", "still_on_screen")

    def left(self, left: Left) -> None:
        at, occurrence = left.at, left.occurrence
        self._masker.release_answer()
        if self._tentative or occurrence.answered is None:
            self.typing, self._tentative = Typing(), False
        if self._answer and self._answer.sent:
            self._deliver(at, occurrence, "delivered")
            return
        if self._answer:
            self._deliver(at, occurrence, "failed", "gone")
        elif occurrence.answered is not None:
            return
        if self._answered_unseen(left):
            self._record_decision(at, occurrence, "unobserved", "other", Decider(None, None))
        else:
            self._recorder.record(Withdrawal(at=at, prompt=self._id(occurrence), reason=left.how))

    def _answered_unseen(self, left: Left) -> bool:
        occurrence = left.occurrence
        gone = left.at if occurrence.missing is None else occurrence.missing
        if not self._recorder.start.keys_seen:
            return occurrence.looks_answered
        just_before = max(occurrence.appeared - _REACTION, gone - _IN_FLIGHT) <= self._unread_key <= gone
        return occurrence.typed_ahead or (just_before and occurrence.missing is not None)

    def _take_back(self, at: float, reason: str) -> None:
        if self._answer and self._detector.current:
            self._deliver(at, self._detector.current, "failed", reason)
            self._detector.unanswer(at)
        self._tentative = False

    def _deliver(self, at: float, occurrence: Occurrence, status: DeliveryStatus, reason: str | None = None) -> None:
        assert self._answer
        answer, self._answer = self._answer, None
        answer.dropped, answer.delivery = not answer.sent, (status, reason)
        if self._live or status != "delivered":  # a recording's keys were not ours to deliver
            self._recorder.record(Delivery(at=at, prompt=self._id(occurrence), status=status, reason=reason))

    def _record_decision(
        self, at: float, occurrence: Occurrence, outcome: DecisionOutcome, meaning: Meaning, decider: Decider
    ) -> None:
        self._recorder.record(
            Decision(
                at=at,
                prompt=self._id(occurrence),
                revision=occurrence.revision,
                position=self._detector.position,
                outcome=outcome,
                lasting=meaning == "always",
                option=self._place_of_choice(occurrence.sighting, meaning),
                decided_by=decider.by,
                actor=decider.actor,
                rule=decider.rule,
                via=decider.via,
            )
        )

    def _place_of_choice(self, sighting: Sighting, meaning: Meaning) -> int | None:
        """A shortcut picks no option, but a yes of its kind may be the only one."""
        chosen = self.typing.chosen
        if chosen:
            places = [place for place, option in enumerate(sighting.options, 1) if option.label == chosen.label]
        else:
            places = [
                n for n, o in enumerate(sighting.options, 1) if o.meaning == meaning and meaning in ("once", "always")
            ]
        return places[0] if len(places) == 1 else None

    def _id(self, occurrence: Occurrence) -> str:
        return prompt_id(self._recorder.session, occurrence)
