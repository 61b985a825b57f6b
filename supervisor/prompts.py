"""Makes the record of a question from what was seen of it."""

import hashlib

import msgspec

from journal.records import Entry, Prompt, PromptText
from supervisor.adapters.sighting import Sighting
from supervisor.detection import Asked, Occurrence
from supervisor.terminal.secrets import MASK

_MAX_SUMMARY = 500


def prompt_id(session: str, occurrence: Occurrence) -> str:
    """As random as the session's id, and the same again in a replay."""
    return hashlib.sha256(f"{session}/{occurrence.number}".encode()).hexdigest()[:16]


def is_sensitive(sighting: Sighting) -> bool:
    texts = (sighting.summary, sighting.shown, sighting.command.text if sighting.command else "")
    return sighting.type == "credential" or any(MASK in text for text in (*texts, *(o.label for o in sighting.options)))


def prompt_text(occurrence: Occurrence) -> PromptText:
    sighting = occurrence.sighting
    return PromptText(
        summary=sighting.summary[:_MAX_SUMMARY],
        signature=occurrence.signature,
        command=sighting.command.text if sighting.command else None,
        segments=sighting.command.segments if sighting.command else (),
        target=sighting.target,
        options=tuple((option.label, option.meaning) for option in sighting.options),
    )


def prompt_entry(session: str, asked: Asked, position: int) -> Entry:
    occurrence, sighting = asked.occurrence, asked.occurrence.sighting
    record = Prompt(
        at=asked.at,
        prompt=prompt_id(session, occurrence),
        revision=occurrence.revision,
        appeared=occurrence.appeared,
        position=position,
        type=sighting.type,
        subject=sighting.subject,
        partial=bool(sighting.command and sighting.command.partial),
        tool=sighting.tools[0] if sighting.tools else None,
        tool_inferred=sighting.tool_inferred,
        risk="high" if sighting.type == "credential" else "unknown",
        sensitive=is_sensitive(sighting),
        hastened=asked.hastened,
    )
    return Entry(record, None if record.sensitive else msgspec.json.encode(prompt_text(occurrence)))
