"""The append-only store: records, their content, and the tree that proves them."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path
from typing import Any, Protocol, Self

from journal import merkle
from journal.content import SALT_BYTES, salted_hash
from journal.database import RUN_VERIFY, Database
from journal.errors import InputError, StorageError
from journal.records import UNDECODABLE, AnyRecord, Entry, decode, encode
from journal.schema import KIND_OF_BODY, SESSION_OF_BODY
from journal.scrubbing import scrub
from journal.signing import Signer

_BODIES = "SELECT seq, CAST(coalesce(body, '') AS BLOB) FROM records"
_ENTRIES = "SELECT seq, CAST(coalesce(body, '') AS BLOB), CAST(data AS BLOB) FROM records LEFT JOIN content USING (seq)"
_BODIES_PER_PAGE = 1000
_ENTRIES_PER_PAGE = 32
_ROWS_PER_INSERT = 128


class Projection(Protocol):
    """Tables derived from the records, kept current by whichever process appends."""

    def prepare(self, journal: "Journal") -> None:
        """Called once as the journal is opened for writing, outside any transaction."""

    def apply(self, journal: "Journal", entries: Sequence[Entry]) -> None:
        """Called inside each append's transaction, after its rows are inserted."""


class Journal:
    """An open journal. Any number of processes may read and append at once."""

    def __init__(self, database: Database, projection: Projection | None) -> None:
        self._database = database
        self._projection = projection
        self.path = database.path
        self.db = database.connection
        self.id = self._read_id()
        self.origin = f"agent-journal/{self.id}"

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        write: bool = False,
        projection: Projection | None = None,
        timeout: float = 10.0,
    ) -> Self:
        """Open a journal, creating it if `write` is set. `timeout` bounds each wait for another process's lock.

        Raises InputError, and leaves the file as it is, if it is not a journal that this version can read.
        """
        database = Database(Path(os.path.realpath(path)), write=write, timeout=timeout)
        try:
            with database.reporting("open", OSError):
                journal = cls(database, projection)
                if write and projection is not None:
                    projection.prepare(journal)
        except BaseException:
            database.close()
            raise
        return journal

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def transaction(self) -> AbstractContextManager[None]:
        """Hold the write lock, to read, decide and append as one. A nested block that fails undoes only itself."""
        return self._database.transaction()

    def snapshot(self) -> AbstractContextManager[None]:
        """Read the journal as it is now, whatever others append meanwhile."""
        return self._database.snapshot()

    def append(self, entries: Sequence[Entry]) -> None:
        """Store all of the entries durably, or none, setting `seq`, `n` and `content` on their records.

        After a StorageError the same entries can be appended again.
        """
        if not entries:
            return
        with self._database.reporting("write", OSError), self.transaction():
            tree = merkle.Frontier.load(self._subtree, self.size())
            counts = {session: self._count(session) for session in {record.session for record, _ in entries}}
            bodies, hashes, contents = [], [], []
            for record, data in entries:
                record.seq = tree.size + 1
                record.n = counts[record.session] = counts[record.session] + 1
                record.content = None
                if data is not None:
                    salt = os.urandom(SALT_BYTES)
                    record.content = salted_hash(salt, data)
                    contents.append((record.seq, salt, data))
                body = _readable_body(record)
                bodies.append((record.seq, body.decode()))
                hashes.append((record.seq, tree.add(merkle.leaf_hash(body))))
            self._insert("records", bodies)
            self._insert("hashes", hashes)
            self._insert("content", contents)
            if self._projection is not None:
                self._projection.apply(self, entries)

    def size(self) -> int:
        size: int = self._query("SELECT coalesce(max(seq), 0) FROM records")[0][0]
        return size

    def records(
        self, *, session: str | None = None, after: int = 0, kinds: Collection[str] | None = None
    ) -> Iterator[AnyRecord]:
        """The records with `seq` beyond `after`, in order, up to the last that existed when iteration began."""
        for seq, body in self._select(_BODIES, _BODIES_PER_PAGE, session, after, kinds):
            yield self._decode(seq, body)

    def entries(
        self, *, session: str | None = None, after: int = 0, kinds: Collection[str] | None = None
    ) -> Iterator[Entry]:
        """Like `records`, with the content of each."""
        for seq, body, data in self._select(_ENTRIES, _ENTRIES_PER_PAGE, session, after, kinds):
            yield Entry(self._decode(seq, body), data)

    def bodies(
        self, *, session: str | None = None, after: int = 0, kinds: Collection[str] | None = None
    ) -> Iterator[str]:
        """Like `records`, as the exact text that was hashed."""
        for seq, body in self._select(_BODIES, _BODIES_PER_PAGE, session, after, kinds):
            self._decode(seq, body)
            try:
                yield body.decode()
            except UnicodeDecodeError as error:  # in a field that decoding skips
                raise self._damaged(f"record {seq} is not UTF-8") from error

    def root(self, size: int | None = None) -> bytes:
        """The tree's root over the first `size` records, by default all."""
        if size is None:
            size = self.size()
        self._require_size(size)
        return merkle.root(self._subtree, size)

    def inclusion_prover(self, size: int) -> Callable[[int], list[bytes]]:
        """Gives a record's proof, by its `seq`, for `merkle.check_inclusion`, where its index is `seq - 1`."""
        self._require_size(size)
        prove_leaf = merkle.inclusion_prover(self._subtree, size)

        def prove(seq: int) -> list[bytes]:
            if not 1 <= seq <= size:
                raise InputError(f"record {seq} is not among the first {size}")
            return prove_leaf(seq - 1)

        return prove

    def consistency_proof(self, old: int, new: int) -> list[bytes]:
        """For `merkle.check_consistency`."""
        self._require_size(new)
        if not 0 <= old <= new:
            raise InputError(f"a journal of {old} records cannot grow into one of {new}")
        return merkle.prove_consistency(self._subtree, old, new)

    def checkpoint(self, signer: Signer) -> str:
        """A signed note of the journal as it is now, to be kept somewhere else."""
        return self._sign(signer, self.size())

    def seal(self, signer: Signer) -> None:
        """Store a checkpoint, unless one already covers every record."""
        size = self.size()
        if self._is_sealed(size):
            return
        # Signing first keeps the import of cryptography out of the write lock.
        row = (size, self._sign(signer, size), signer.verifier_key(self.origin))
        with self.transaction():
            if not self._is_sealed(size):
                self.db.execute("INSERT INTO checkpoints VALUES (?, ?, ?)", row)

    def has_checkpoint(self) -> bool:
        return self._is_sealed(0)

    def scrub(self, patience: float) -> bool:
        """Clear the files of deleted content. False if a reader prevented that for `patience` seconds."""
        return scrub(self._database, patience)

    def _insert(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        """Many rows to a statement, as triggers make each one costly; in powers of two, so that few are compiled."""
        done = 0
        while done < len(rows):
            count = min(_ROWS_PER_INSERT, 1 << (len(rows) - done).bit_length() - 1)
            row = f"({','.join('?' * len(rows[0]))})"
            values = list(chain.from_iterable(rows[done : done + count]))
            self.db.execute(f"INSERT INTO {table} VALUES {','.join([row] * count)}", values)
            done += count

    def _sign(self, signer: Signer, size: int) -> str:
        return signer.sign_checkpoint(self.origin, size, self.root(size))

    def _is_sealed(self, size: int) -> bool:
        return bool(self._query("SELECT 1 FROM checkpoints WHERE size >= ? LIMIT 1", size))

    def _read_id(self) -> str:
        match self._query("SELECT id FROM identity LIMIT 2"):
            case [(str(identifier),)] if identifier.isascii() and identifier.isalnum():
                return identifier
        raise StorageError(f"the journal {self.path} is damaged: its id is missing or was altered")

    def _count(self, session: str) -> int:
        last = self._query(
            f"SELECT seq, json_extract(body, '$.n') FROM records WHERE {SESSION_OF_BODY} = ? ORDER BY seq DESC LIMIT 1",
            session,
        )
        seq, count = last[0] if last else (0, 0)
        if not isinstance(count, int):
            raise self._damaged(f"record {seq} has no number within its session")
        return count

    def _subtree(self, end: int, level: int) -> bytes:
        start = level * merkle.HASH_BYTES
        match self._query("SELECT CAST(hashes AS BLOB) FROM hashes WHERE seq = ?", end):
            case [(bytes(hashes),)] if len(hashes) >= start + merkle.HASH_BYTES:
                return hashes[start : start + merkle.HASH_BYTES]
        raise self._damaged(f"the hashes of record {end} are missing")

    def _select(
        self, select: str, page_size: int, session: str | None, after: int, kinds: Collection[str] | None
    ) -> Iterator[Any]:
        """Page by page: a cursor left open would pin the WAL and keep this connection from appending."""
        conditions = "seq > ? AND seq <= ?"
        values: list[object] = [self.size()]
        if session is not None:
            conditions += f" AND {SESSION_OF_BODY} = ?"
            values.append(session)
        if kinds is not None:
            # A body with no kind to be found is let through, to be reported and not skipped.
            conditions += f" AND coalesce({KIND_OF_BODY} IN ({', '.join('?' * len(kinds))}), 1)"
            values.extend(kinds)
        while True:
            page = self._query(f"{select} WHERE {conditions} ORDER BY seq LIMIT {page_size}", after, *values)
            yield from page
            if len(page) < page_size:
                return
            after = page[-1][0]

    def _query(self, sql: str, *values: object) -> list[Any]:
        return self._database.query(sql, values)

    def _decode(self, seq: int, body: bytes) -> AnyRecord:
        try:
            record: AnyRecord = decode(body)
        except UNDECODABLE as error:
            raise self._damaged(f"record {seq} cannot be read") from error
        return record

    def _require_size(self, size: int) -> None:
        if not 0 <= size <= self.size():
            raise InputError(f"the journal has {self.size()} records, not {size}")

    def _damaged(self, symptom: str) -> StorageError:
        return StorageError(f"the journal {self.path} is damaged: {symptom}; {RUN_VERIFY}")


def _readable_body(record: AnyRecord) -> bytes:
    """A record can never be taken back, so one that could not be read again (a NaN, a wrong type) is refused."""
    try:
        body = encode(record)
        decode(body)
    except (*UNDECODABLE, TypeError) as error:
        raise InputError(f"cannot store this {type(record).__name__} record: {error}") from error
    return body
