"""Keeps the fold's rows in the journal, inside the transaction of every append.

The tables are a cache. They remember how far they have folded, and are made again if they are missing or outdated.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec

from journal import records
from journal.records import Entry
from journal.store import Journal
from supervisor.state import Prompt, Session, State

VERSION = 1
_CATCH_UP = 1000  # records in one transaction, which every other writer waits for
_SCHEMA = Path(__file__).with_name("tables.sql")

Row = TypeVar("Row", Session, Prompt)
TABLES = {Session: "sessions", Prompt: "prompts"}


def select(db: sqlite3.Connection, kind: type[Row], clauses: str = "", *values: object) -> Iterable[Row]:
    names = kind.__struct_fields__
    for row in db.execute(f"SELECT {', '.join(names)} FROM {TABLES[kind]} {clauses}", values):
        yield msgspec.convert(dict(zip(names, row, strict=True)), kind, strict=False)


def save(db: sqlite3.Connection, table: str, rows: Iterable[Session] | Iterable[Prompt]) -> None:
    if batch := list(rows):
        names = batch[0].__struct_fields__
        sql = f"INSERT OR REPLACE INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
        db.executemany(sql, map(msgspec.structs.astuple, batch))


class Tables:
    """The journal's projection."""

    def prepare(self, journal: Journal) -> None:
        if folded(journal) is None:
            with journal.transaction():
                if folded(journal) is None:
                    create(journal.db)
        while (folded(journal) or 0) < journal.size():
            with journal.transaction():
                catch_up(journal)

    def apply(self, journal: Journal, entries: Sequence[Entry]) -> None:
        position = folded(journal, check=False)
        if position == entries[0].record.seq - 1:
            fold(journal, entries)
        elif position is not None:
            catch_up(journal)


def _statements() -> list[str]:
    return [statement.strip() for statement in _SCHEMA.read_text().split(";\n") if statement.strip()]


def _objects(kinds: tuple[str, ...] = ("TABLE", "VIEW")) -> list[tuple[str, str]]:
    created = (statement[statement.index("CREATE") :].split()[1:3] for statement in _statements())
    return [(kind, name) for kind, name in created if kind in kinds]


def folded(journal: Journal, check: bool = True) -> int | None:
    """The last record that the tables reflect, or None if they have to be made again."""
    try:
        row = journal.db.execute("SELECT seq FROM _folded WHERE version = ?", [VERSION]).fetchone()
        for _, name in _objects() if check else ():
            journal.db.execute(f"SELECT 1 FROM {name} LIMIT 0")
    except sqlite3.OperationalError as error:
        if "no such" not in str(error):
            raise
        return None
    return int(row[0]) if row else None


def create(db: sqlite3.Connection, temporary: bool = False) -> None:
    """Temporary tables hide the journal's own, and need no permission to write it."""
    for kind, name in _objects():
        db.execute(f"DROP {kind} IF EXISTS {'temp' if temporary else 'main'}.{name}")
    for statement in _statements():
        if temporary:
            statement = statement.replace("CREATE TABLE", "CREATE TEMP TABLE").replace(
                "CREATE VIEW", "CREATE TEMP VIEW"
            )
        db.execute(statement)
    db.execute("INSERT INTO _folded VALUES (?, 0)", [VERSION])


def shadow_views(db: sqlite3.Connection) -> None:
    """Make the views read temporary tables, where those hide the journal's own."""
    for statement in _statements():
        if "CREATE VIEW" in statement:
            db.execute(statement.replace("CREATE VIEW", "CREATE TEMP VIEW IF NOT EXISTS"))


def catch_up(journal: Journal) -> bool:
    entries = list(islice(journal.entries(after=folded(journal, check=False) or 0), _CATCH_UP))
    if entries:
        fold(journal, entries)
    return bool(entries)


def fold(journal: Journal, entries: Sequence[Entry]) -> None:
    db, state = journal.db, State()
    for session in {entry.record.session for entry in entries}:
        state.resume(select(db, Session, "WHERE id = ?", session), ())
    named = {getattr(entry.record, "prompt", None) for entry in entries}
    for prompt in named - {None}:
        state.resume((), select(db, Prompt, "WHERE id = ?", prompt))
    for record, data in entries:
        known = record.session in state.sessions
        if isinstance(record, records.SessionEnded) and known:
            state.resume((), (p for p in unsettled(db, record.session) if p.id not in state.prompts))
        if known or record.source != "imported":
            state.apply(record, data)
        elif isinstance(record, records.SessionEnded):
            for earlier in journal.entries(session=record.session, kinds=records.KINDS - {"output"}):
                if earlier.record.seq <= record.seq:
                    state.apply(*earlier)
    save(db, "sessions", state.sessions.values())
    save(db, "prompts", state.prompts.values())
    db.execute("UPDATE _folded SET seq = ?", [entries[-1].record.seq])


def unsettled(db: sqlite3.Connection, session: str) -> Iterable[Prompt]:
    candidates = select(db, Prompt, "WHERE session = ? AND (outcome = 'open' OR delivery IS NULL)", session)
    return [prompt for prompt in candidates if prompt.unsettled]
