"""Checks that what a reviewer sees in the tables and views is what the records say."""

import sqlite3
from collections.abc import Iterator
from itertools import islice

import msgspec

from journal.errors import StorageError
from journal.schema import SESSION_OF_BODY
from journal.store import Journal
from supervisor import tables
from supervisor.calls import Call
from supervisor.events import Event, Step
from supervisor.state import Prompt, Session, State

_MAX_PROBLEMS = 10


def table_problems(journal: Journal) -> list[str]:
    """Tables that are not there at all mislead nobody. The journal must have no temporary ones."""
    with journal.snapshot():
        try:
            return list(islice(_problems(journal), _MAX_PROBLEMS))
        except (sqlite3.Error, StorageError) as error:
            return [f"the tables cannot be compared with the records: {error}"]


def _problems(journal: Journal) -> Iterator[str]:
    db = journal.db
    stored = {name.lower(): sql for name, sql in db.execute("SELECT name, sql FROM sqlite_master")}
    expected = {tables.name_in(statement): statement for statement in tables.statements()}
    altered = [name for name, statement in expected.items() if stored.get(name, statement) != statement]
    if altered:
        yield from (f"the definition of {name} was altered" for name in altered)
        return
    present = {kind: table for kind, table in tables.TABLES.items() if table in stored}
    counts = dict.fromkeys(present, 0)
    for (session,) in db.execute(f"SELECT DISTINCT {SESSION_OF_BODY} FROM records").fetchall() if present else ():
        state = State.of(tables.facts_of(journal, session))
        for kind, table in present.items():
            rows = {
                Session: state.sessions.values(),
                Prompt: state.prompts.values(),
                Event: state.events,
                Step: state.steps,
                Call: state.calls.values(),
            }[kind]
            for row in rows:
                counts[kind] += 1
                yield from _compare(db, table, row)
    for kind, table in present.items():
        if (extra := db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] - counts[kind]) > 0:
            yield f"table {table} has {extra} more rows than the records account for"
    if "tallies" in stored and (Prompt not in present or _tallies_differ(db)):
        yield "table tallies does not add up to the prompts"


def _compare(db: sqlite3.Connection, table: str, row: msgspec.Struct) -> Iterator[str]:
    names, values = row.__struct_fields__, msgspec.structs.astuple(row)
    found = db.execute(f"SELECT {', '.join(names)} FROM {table} WHERE {names[0]} = ?", values[:1]).fetchone()
    if found is None:
        yield f"table {table} lacks row {values[0]}"
    elif found != values:
        different = (name for name, ours, theirs in zip(names, values, found, strict=True) if ours != theirs)
        yield f"table {table} disagrees with the records in row {values[0]}: {', '.join(different)}"


def _tallies_differ(db: sqlite3.Connection) -> bool:
    counted = tables.tally_query("1")
    differences = (f"{counted} EXCEPT SELECT * FROM tallies", f"SELECT * FROM tallies EXCEPT {counted}")
    return any(db.execute(f"{sql} LIMIT 1").fetchone() for sql in differences)
