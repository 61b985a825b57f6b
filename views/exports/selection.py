"""The rows that an export holds. Every prompt comes with its session."""

import sqlite3
from collections.abc import Iterator

from supervisor import tables
from supervisor.events import Event
from supervisor.state import Session
from views.filters import Clause, Filters


def on_sessions(filters: Filters) -> Clause:
    sessions, values = filters.on_sessions()
    if not filters.user:
        return sessions, values
    # A user may have decided a prompt in someone else's session.
    prompts, more = filters.on_prompts()
    return f"({sessions} OR id IN (SELECT session FROM prompts WHERE {prompts}))", [*values, *more]


def sessions(db: sqlite3.Connection, filters: Filters) -> Iterator[Session]:
    sql, values = on_sessions(filters)
    return iter(tables.select(db, Session, f"WHERE {sql} ORDER BY seq", *values))


def events(db: sqlite3.Connection, filters: Filters) -> Iterator[Event]:
    sql, values = filters.on_events()
    return iter(tables.select(db, Event, f"WHERE {sql} ORDER BY seq", *values))


def policies(db: sqlite3.Connection, filters: Filters) -> sqlite3.Cursor:
    """The `policies` view for the chosen sessions. One that began before the period had its policy during it."""
    sql, values = on_sessions(filters)
    view = next(statement for statement in tables.statements() if tables.name_in(statement) == "policies")
    query = view.partition(" AS\n")[2].replace("FROM events", "FROM chosen")
    chosen = f"SELECT * FROM events WHERE kind = 'policy' AND session IN (SELECT id FROM sessions WHERE {sql})"
    return db.execute(f"WITH chosen AS ({chosen}) {query}", values)
