"""Telling what happened at the first place where the records and their stored hashes disagree."""

import sqlite3

import msgspec

from journal.records import UNDECODABLE


class _Numbered(msgspec.Struct):
    seq: int


_decode_number = msgspec.json.Decoder(_Numbered).decode


def claimed_seq(body: bytes) -> int | None:
    """The place that a body says it has."""
    try:
        return _decode_number(body).seq
    except UNDECODABLE:
        return None


def explain(db: sqlite3.Connection, seq: int, body: bytes | None, last_known: int) -> str | None:
    """How record `seq` was displaced, or None if it was not. This reads the rest of the journal.

    `body` is what stands in its place, if anything does. `last_known` is the highest number known to have existed.
    """
    claim = None if body is None else claimed_seq(body)
    found_at = None
    claim_is_repeated = False
    later = "SELECT seq, CAST(coalesce(body, '') AS BLOB) FROM records WHERE seq > ? ORDER BY seq"
    for later_seq, later_body in db.execute(later, [seq]):
        later_claim = claimed_seq(later_body)
        if later_claim == seq and found_at is None:
            found_at = later_seq
        claim_is_repeated |= later_claim == claim
    # A real record from further on, as opposed to a forgery or a copy.
    moved_up = claim is not None and seq < claim <= last_known and not claim_is_repeated
    if body is None or moved_up:
        if found_at is None:
            return f"record {seq} is missing"
        return f"record {seq} was reordered: it now stands at {found_at}"
    if found_at is not None:
        return f"record {seq} was inserted: the record that belongs there now stands at {found_at}"
    return None
