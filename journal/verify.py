"""Checking a journal against itself, and against a checkpoint that was kept elsewhere.

One pass rebuilds the tree from the records' bodies, while the stored hashes, content and checkpoints are read
alongside in the same order. Nothing read from the file is trusted, not even its type.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from typing import Any

from journal.content import SALT_BYTES, salted_hash
from journal.displacement import claimed_seq, explain
from journal.erasure import Absences, erasable
from journal.errors import InputError, StorageError
from journal.merkle import HASH_BYTES, Frontier, leaf_hash
from journal.records import AnyRecord, Erasure, SignOff, decode
from journal.signing import Checkpoint, VerifierKey
from journal.store import UNDECODABLE, Journal

_PROBLEMS_PER_TOPIC = 10
_PROGRESS_EVERY = 5000


@dataclass(frozen=True)
class Report:
    records: int
    sealed: int  # the size that the newest valid stored checkpoint covers
    keys: list[str]  # the verifier keys that signed stored checkpoints
    problems: list[str]  # empty if the journal is intact
    erased: int = 0  # records whose content is gone under an erasure record
    half_erased: tuple[str, ...] = ()  # sessions with content that an interrupted erase has yet to delete
    sign_offs: int = 0


def verify(
    journal: Journal,
    *,
    checkpoint: str | None = None,
    key: str | None = None,
    progress: Callable[[int], None] | None = None,
) -> Report:
    """Check every record, hash, content and stored checkpoint. `progress` is told how many records are done.

    With `checkpoint` and `key`, the journal must extend that checkpoint. With `key` alone, the stored checkpoints
    must be signed by it. Raises InputError if either cannot be parsed.
    """
    trusted = None if key is None else VerifierKey.parse(key)
    outside = None if checkpoint is None else Checkpoint.parse(checkpoint)
    if outside is not None and trusted is None:
        raise InputError("a checkpoint can be checked only with its verifier key")
    problems = _Problems()
    with journal.snapshot():
        checkpoints = _CheckpointAudit(journal, problems, outside, trusted)
        records = _RecordAudit(journal, problems, checkpoints)
        records.run(progress or (lambda done: None))
        _check_session_index(journal.db, problems)
    return Report(
        records.tree.size,
        checkpoints.sealed,
        list(checkpoints.keys),
        problems.listed(),
        erased=records.absences.erased,
        half_erased=tuple(records.half_erased),
        sign_offs=checkpoints.sign_offs,
    )


class _Topic(Enum):
    """In the order of the report. Each has its own allowance, so that a flood of one hides no other."""

    TABLES = "tables"
    RECORDS = "records"
    CHECKPOINT_GIVEN = "the given checkpoint"
    HASHES = "stored hashes"
    CONTENT = "content"
    CHECKPOINTS = "stored checkpoints"
    SIGN_OFFS = "sign-offs"
    INDEX = "the index"


class _Problems:
    def __init__(self) -> None:
        self._messages: dict[_Topic, list[str]] = {topic: [] for topic in _Topic}
        self._counts: Counter[_Topic] = Counter()

    def add(self, topic: _Topic, message: str) -> None:
        self._counts[topic] += 1
        if self._counts[topic] <= _PROBLEMS_PER_TOPIC:
            self._messages[topic].append(message)

    def listed(self) -> list[str]:
        lines = []
        for topic, messages in self._messages.items():
            lines += messages
            if unlisted := self._counts[topic] - len(messages):
                lines.append(f"and {unlisted} more with {topic.value}")
        return lines


class _Table:
    """A table's rows in the order of their number, with every other column as bytes."""

    def __init__(self, db: sqlite3.Connection, problems: _Problems, name: str, number: str, **types: str) -> None:
        self.readable = True
        self.last = 0
        self.last_row: Any = None
        self._rows = self._read(db, problems, name, number, types)
        self._next = next(self._rows, None)

    def up_to(self, number: float) -> Iterator[Any]:
        while (row := self._next) is not None and row[0] <= number:
            self._next = next(self._rows, None)
            yield row

    def rest(self) -> Iterator[Any]:
        return self.up_to(float("inf"))

    def _read(
        self, db: sqlite3.Connection, problems: _Problems, name: str, number: str, types: dict[str, str]
    ) -> Iterator[Any]:
        """Each row ends with whether its columns have their proper types."""
        columns = ", ".join(f"coalesce(CAST({column} AS BLOB), x'')" for column in types)
        well_typed = " AND ".join(f"typeof({column}) = '{kind}'" for column, kind in types.items())
        select = f"SELECT {number}, {columns}, {well_typed} FROM {name} WHERE typeof({number}) = 'integer'"
        try:
            for row in db.execute(f"{select} ORDER BY {number}"):
                if self.last_row is None:
                    self.last_row = db.execute(f"{select} ORDER BY {number} DESC LIMIT 1").fetchone()
                    self.last = self.last_row[0]
                yield row
            if db.execute(f"SELECT 1 FROM {name} WHERE typeof({number}) != 'integer' LIMIT 1").fetchall():
                problems.add(_Topic.TABLES, f"table {name} has a row whose {number} is not a whole number")
        except sqlite3.Error as error:
            self.readable = False
            problems.add(_Topic.TABLES, f"table {name} cannot be read: {error}")


class _CheckpointAudit:
    def __init__(
        self, journal: Journal, problems: _Problems, outside: Checkpoint | None, trusted: VerifierKey | None
    ) -> None:
        self.sealed = self.sign_offs = 0
        self._journal = journal
        self.keys: dict[str, None] = {}
        self._stored = _Table(journal.db, problems, "checkpoints", "size", note="text", key="text")
        self._origin = journal.origin
        self._problems = problems
        self._required_key = trusted if outside is None else None
        self._outside = outside if outside and trusted and self._is_authentic(outside, trusted) else None
        self._diverged = False

    def last_signed_size(self) -> int:
        row = self._stored.last_row
        return self._stored.last if row and isinstance(self._read_stored(*row[:3]), Checkpoint) else 0

    def reach(self, tree: Frontier) -> None:
        """Check whatever was signed at the tree's present size."""
        for size, note, key, _ in self._stored.up_to(tree.size):
            if checkpoint := self._authentic_stored(size, note, key):
                self._compare(checkpoint, tree)
        if self._outside and self._outside.size == tree.size and self._outside.root != tree.root():
            self._problems.add(
                _Topic.CHECKPOINT_GIVEN,
                f"the first {tree.size} records are not those that the given checkpoint signed: they were rewritten",
            )

    def check_sign_off(self, record: SignOff) -> None:
        """The stored hashes that give the root are those of earlier records, which have been checked."""
        self.sign_offs += 1
        read = self._read_stored(record.size, record.checkpoint.encode(), record.key.encode())
        if not isinstance(read, Checkpoint):
            problem = f"its checkpoint {read}"
        elif self._required_key not in (None, VerifierKey.parse(record.key)):
            problem = "its checkpoint is not signed by the given key"
        elif record.size >= record.seq or not self._is_root(read):
            problem = f"the first {record.size} records are not those that were reviewed"
        else:
            return
        self._problems.add(_Topic.SIGN_OFFS, f"the sign-off in record {record.seq} does not hold: {problem}")

    def finish(self, size: int) -> None:
        for signed_size, note, key, _ in self._stored.rest():
            if self._authentic_stored(signed_size, note, key):
                self._problems.add(
                    _Topic.CHECKPOINTS, f"a stored checkpoint covers {signed_size} records, but there are {size}"
                )
        if self._outside and self._outside.size > size:
            self._problems.add(
                _Topic.CHECKPOINT_GIVEN,
                f"the journal was truncated: it has {size} records and the given checkpoint covers"
                f" {self._outside.size}, so {_records(size + 1, self._outside.size, 'is', 'are')} missing",
            )
        if self._required_key and size and str(self._required_key) not in self.keys:
            self._problems.add(_Topic.CHECKPOINT_GIVEN, "the given key has signed nothing in this journal")

    def _is_root(self, checkpoint: Checkpoint) -> bool:
        try:
            return self._journal.root(checkpoint.size) == checkpoint.root
        except StorageError:
            return False

    def _is_authentic(self, checkpoint: Checkpoint, key: VerifierKey) -> bool:
        if checkpoint.origin != self._origin:
            problem = f"the given checkpoint is of another journal: its origin is not {self._origin}"
        elif not key.has_signed(checkpoint):
            problem = "the given checkpoint has no valid signature by the given key"
        else:
            return True
        self._problems.add(_Topic.CHECKPOINT_GIVEN, problem)
        return False

    def _authentic_stored(self, size: int, note: bytes, key_text: bytes) -> Checkpoint | None:
        read = self._read_stored(size, note, key_text)
        if isinstance(read, Checkpoint):
            key = VerifierKey.parse(key_text.decode())
            self.keys[str(key)] = None
            if self._required_key in (None, key):
                return read
            read = "is not signed by the given key"
        self._problems.add(_Topic.CHECKPOINTS, f"the stored checkpoint at size {size} {read}")
        return None

    def _read_stored(self, size: int, note: bytes, key_text: bytes) -> Checkpoint | str:
        """The checkpoint, or what is wrong with it."""
        try:
            checkpoint, key = Checkpoint.parse(note.decode()), VerifierKey.parse(key_text.decode())
        except (InputError, UnicodeDecodeError):
            return "was altered: it cannot be read"
        if checkpoint.origin != self._origin or key.name != self._origin:
            return "is of another journal, or this journal's id was altered"
        if checkpoint.size != size or not key.has_signed(checkpoint):
            return "was altered: its signature does not hold"
        return checkpoint

    def _compare(self, checkpoint: Checkpoint, tree: Frontier) -> None:
        if checkpoint.root == tree.root():
            self.sealed = tree.size
        elif not self._diverged:  # every later one fails for the same reason
            self._diverged = True
            self._problems.add(
                _Topic.CHECKPOINTS,
                f"the stored checkpoint at size {tree.size} does not match:"
                f" {_records(self.sealed + 1, tree.size, 'is', 'are')} not as signed",
            )


class _RecordAudit:
    def __init__(self, journal: Journal, problems: _Problems, checkpoints: _CheckpointAudit) -> None:
        self.tree = Frontier()
        self.absences = Absences()
        self.half_erased: dict[str, None] = {}
        self._journal = journal
        self._db = db = journal.db
        self._problems = problems
        self._checkpoints = checkpoints
        self._records = _Table(db, problems, "records", "seq", body="text")
        self._hashes = _Table(db, problems, "hashes", "seq", hashes="blob")
        self._content = _Table(db, problems, "content", "seq", salt="blob", data="blob")
        self._last_hashed = max(self._hashes.last, checkpoints.last_signed_size())
        self._counts: dict[str, int] = {}
        # After the first bad record, what depends on the records before it would only repeat the finding.
        self._intact = True
        self._searched_hole = False

    def run(self, progress: Callable[[int], None]) -> None:
        expected = 1
        self._checkpoints.reach(self.tree)
        for seq, body, is_text in self._records.rest():
            if seq < expected:
                self._fail(f"record {seq} was inserted: its number is out of sequence")
                continue
            if expected <= (last_absent := min(seq - 1, self._last_hashed)):
                self._report_gap(expected, last_absent)
            expected = seq + 1
            self._check_record(seq, body, is_text)
            self._checkpoints.reach(self.tree)
            if self.tree.size % _PROGRESS_EVERY == 0:
                progress(self.tree.size)
        if self._records.readable:
            if expected <= self._last_hashed and (self._intact or self.tree.size < self._last_hashed):
                self._report_gap(expected, self._last_hashed)
            for seq, *_ in self._content.rest():
                self._report_orphan(seq)
            for seq in self.absences.unexplained():
                self._problems.add(_Topic.CONTENT, f"the content of record {seq} is missing, with no erasure record")
        self._checkpoints.finish(self.tree.size)
        progress(self.tree.size)

    def _check_record(self, seq: int, body: bytes, is_text: bool) -> None:
        computed = self.tree.add(leaf_hash(body))
        stored = self._take(self._hashes, seq, self._report_stray_hashes)
        content = self._take(self._content, seq, self._report_orphan)
        try:
            record: AnyRecord | None = decode(body)
        except UNDECODABLE:
            record = None
        claim = record.seq if record else claimed_seq(body)

        if stored is None and self._hashes.readable and seq > self._last_hashed:
            if self._intact or claim == seq:
                self._fail(f"record {seq} was inserted: no hash was stored for it")
        elif claim != seq or (stored and stored[1][:HASH_BYTES] != computed[:HASH_BYTES]):
            if self._intact:
                self._fail(self._explain(seq, body) or f"record {seq} was altered")
            elif claim in (seq, None):  # others have merely been shifted by the first
                self._fail(f"record {seq} was altered")
        elif stored is None and (insertion := self._explain_unhashed(seq, body)):
            self._fail(insertion)
        elif not is_text:
            self._fail(f"record {seq} was altered: its body is not text")
        elif record is None:
            self._fail(f"record {seq} cannot be read: it was altered, or written by a newer version")
        else:
            self._check_hashes(seq, stored, computed)
            self._check_numbering(record)
            self._check_content(record, content)
            if isinstance(record, Erasure):
                self._note_erasure(record)
            elif isinstance(record, SignOff):
                self._checkpoints.check_sign_off(record)

    def _note_erasure(self, record: Erasure) -> None:
        self.absences.excuse(record)
        with suppress(sqlite3.Error, OverflowError):  # damage is for the main pass to report
            if erasable(self._journal, record.session, record.after, record.last, limit=1):
                self.half_erased[record.session] = None

    def _check_hashes(self, seq: int, stored: tuple[int, bytes, bool] | None, computed: bytes) -> None:
        if stored is None:
            if self._hashes.readable:
                self._problems.add(_Topic.HASHES, f"the stored hashes of record {seq} are missing")
        elif self._intact and (stored[1] != computed or not stored[2]):
            covered = _records(seq - (seq & -seq) + 1, seq, "was", "were")
            self._problems.add(
                _Topic.HASHES, f"the stored hashes of record {seq} do not match: they or {covered} altered"
            )

    def _check_numbering(self, record: AnyRecord) -> None:
        expected = self._counts.get(record.session, 0) + 1
        self._counts[record.session] = record.n
        if self._intact and record.n != expected:
            self._problems.add(
                _Topic.RECORDS,
                f"record {record.seq} is number {record.n} of its session, where {expected} was due:"
                " a record of that session is missing or out of place",
            )

    def _check_content(self, record: AnyRecord, row: tuple[int, bytes, bytes, bool] | None) -> None:
        if row is None:
            if record.content is not None and self._content.readable:
                self.absences.add(record)
            return
        _, salt, data, well_typed = row
        if record.content is None:
            self._report_orphan(record.seq)
        # With a salt of any length, bytes could move between it and the data under the same hash.
        elif not well_typed or len(salt) != SALT_BYTES or salted_hash(salt, data) != record.content:
            self._problems.add(_Topic.CONTENT, f"the content of record {record.seq} was altered")

    @staticmethod
    def _take(table: _Table, seq: int, report_stray: Callable[[int], None]) -> Any:
        taken = None
        for row in table.up_to(seq):
            if row[0] == seq and taken is None:
                taken = row
            else:
                report_stray(row[0])
        return taken

    def _report_gap(self, first: int, last: int) -> None:
        missing = f"record {first} is missing"
        message = (self._explain(first, None) if self._intact else None) or missing
        self._fail(f"{missing}, as are those up to {last}" if message == missing and last > first else message)

    def _report_stray_hashes(self, seq: int) -> None:
        if self._intact:
            self._problems.add(_Topic.HASHES, f"stored hashes were inserted at {seq}")

    def _report_orphan(self, seq: int) -> None:
        self._problems.add(_Topic.CONTENT, f"the content at {seq} is orphaned: no record names it")

    def _explain(self, seq: int, body: bytes | None) -> str | None:
        try:
            return explain(self._db, seq, body, max(self._last_hashed, self._records.last))
        except sqlite3.Error:  # a damaged page further on, which the main pass will reach and report
            return None

    def _explain_unhashed(self, seq: int, body: bytes) -> str | None:
        """Hashes that were shifted along with the records leave a hole. Only the first hole is worth a search."""
        if not self._intact or self._searched_hole:
            return None
        self._searched_hole = True
        return self._explain(seq, body)

    def _fail(self, message: str) -> None:
        self._intact = False
        self._problems.add(_Topic.RECORDS, message)


def _check_session_index(db: sqlite3.Connection, problems: _Problems) -> None:
    """A doctored index would hide a record from everything that reads by session, with every hash still right."""
    try:
        finding = db.execute("PRAGMA integrity_check(records)").fetchone()[0]
    except sqlite3.Error as error:
        finding = str(error)
    if finding != "ok":
        problems.add(_Topic.INDEX, f"table records or its index is damaged: {finding!r}")


def _records(first: int, last: int, singular: str, plural: str) -> str:
    return f"record {last} {singular}" if first >= last else f"records {first} to {last} {plural}"
