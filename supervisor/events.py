"""The records, other than prompts and their answers, that a reviewer wants to see listed."""

import msgspec

from journal import records
from journal.records import AnyRecord

_INTRUSIONS = ("inside_agent", "other_user")


class Event(msgspec.Struct):
    seq: int
    time: str
    kind: str
    actor: str | None
    detail: str | None
    session: str | None


class Step(msgspec.Struct):
    """An event or a change of budget in an in-process session, without its content."""

    seq: int
    session: str
    time: str
    kind: str
    beat: str | None
    labels: str  # JSON


def step_of(record: records.KernelEvent | records.Budget) -> Step:
    if isinstance(record, records.KernelEvent):
        return Step(record.seq, record.session, record.time, record.name, record.beat, _json(record.labels))
    labels = {name: getattr(record, name) for name in ("amount", "balance", "tag", "child")}
    return Step(record.seq, record.session, record.time, f"budget_{record.action}", None, _json(labels))


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def event_of(record: AnyRecord) -> Event | None:
    described = _describe(record)
    return described and Event(record.seq, record.time, *described, record.session or None)


def _describe(record: AnyRecord) -> tuple[str, str | None, str | None] | None:
    match record:
        case records.PolicyInForce():
            return "policy", None, record.digest
        case records.Control():
            return record.action, record.actor, None
        case records.Refusal():
            kind = "intrusion" if record.reason in _INTRUSIONS else "refusal"
            return kind, record.actor, f"{record.request} refused: {record.reason}"
        case records.Fault():
            return "detector_fault", None, f"{record.error} in the {record.part}"
        case records.Gap():
            return "journal_unwritable", None, f"for {record.until - record.since:.1f} s; {record.lost} characters lost"
        case records.Resumption():
            return "resumption", record.actor, None
        case records.ModelProfile():
            return "model_profile", record.actor, record.model
        case records.Erasure():
            return "erasure", record.actor, record.reason
        case records.Export():
            content = "with" if record.with_content else "without"
            return "export", record.actor, f"{record.format} of {record.selection}, {content} content"
        case records.SignOff():
            period = f"from {record.since or 'the start'} to {record.until or 'then'}"
            return "sign_off", record.actor, f"{record.size} records, {period}: {record.note}"
    return None
