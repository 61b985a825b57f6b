import sys
from collections.abc import Iterable
from pathlib import Path

import click
import msgspec

from journal.errors import NoJournal
from journal.schema import SESSION_OF_BODY
from journal.store import Journal
from supervisor import tables
from supervisor.opening import find_session, open_to_read
from supervisor.state import Prompt, Session
from views.cli import options, output
from views.cli.output import SHORT_ID, local_time
from views.shapes import prompt_json, session_json

_TABLE_ROWS = 200
_ENVELOPE = {"kind", "v", "seq", "session", "n", "source", "time", "at", "content"}

_limit = click.option(
    "--limit", type=click.IntRange(min=1), help=f"Only the latest so many; a table shows {_TABLE_ROWS} by default."
)
_sessions = click.argument("session", required=False)


def reading(path: Path) -> Journal:
    try:
        return open_to_read(path)
    except NoJournal:
        output.say(f"There is no journal at {path} yet. Start one with `agent-journal run -- AGENT`.")
        sys.exit(0)


def _latest(
    journal: Journal, kind: type[tables.Row], limit: int | None, as_json: bool, where: str = "", *values: object
) -> Iterable[tables.Row]:
    if as_json and not limit:
        return tables.select(journal.db, kind, f"{where} ORDER BY seq", *values)
    wanted = limit or _TABLE_ROWS
    rows = list(tables.select(journal.db, kind, f"{where} ORDER BY seq DESC LIMIT ?", *values, wanted + 1))
    if len(rows) > wanted and not limit:
        output.say(f"Showing the latest {wanted}; see --limit and --json for more.")
    return rows[:wanted][::-1]


@click.command()
@_limit
@options.as_json
@options.journal
def sessions(limit: int | None, as_json: bool, journal_path: Path) -> None:
    """List the sessions: which agents ran, for whom, where and when."""
    with reading(journal_path) as journal:
        found = _latest(journal, Session, limit, as_json)
        if as_json:
            output.print_json(map(session_json, found))
            return
        rows = (
            (s.id[:SHORT_ID], local_time(s.started), s.name, _agent(s), _status(s), s.prompts, s.user, s.directory)
            for s in found
        )
        headings = ("id", "started", "name", "agent", "status", "prompts", "user", "directory")
        output.print_table(headings, rows, "No sessions.")


def _agent(session: Session) -> str:
    return " ".join(
        filter(None, (session.adapter, session.agent_version, "(unverified)" * (session.verified is False)))
    )


def _status(session: Session) -> str:
    return f"{session.status} {session.exit_code}" if session.status == "exited" else session.status


@click.command()
@_sessions
@_limit
@options.as_json
@options.journal
def prompts(session: str | None, limit: int | None, as_json: bool, journal_path: Path) -> None:
    """List what agents asked, what was answered, and by whom."""
    with reading(journal_path) as journal:
        where = ("WHERE session = ?", find_session(journal, session).id) if session else ()
        found = _latest(journal, Prompt, limit, as_json, *where)
        if as_json:
            output.print_json(map(prompt_json, found))
            return
        output.print_table(
            ("id", "time", "agent", "risk", "outcome", "by", "asked"), map(_prompt_row, found), "No prompts."
        )


def _prompt_row(prompt: Prompt) -> tuple[object, ...]:
    return (
        prompt.id[:SHORT_ID],
        local_time(prompt.asked),
        prompt.adapter,
        prompt.risk,
        output.outcome_of(prompt),
        output.decider_of(prompt),
        output.what_was_asked(prompt),
    )


def _print_view(journal_path: Path, view: str, as_json: bool, empty: str) -> None:
    with reading(journal_path) as journal:
        cursor = journal.db.execute(f"SELECT * FROM {view}")
        names = [column[0] for column in cursor.description]
        if as_json:
            output.print_json(dict(zip(names, row, strict=True)) for row in cursor)
        else:
            rows = (
                [local_time(v) if n.endswith("_seen") else v for n, v in zip(names, row, strict=True)] for row in cursor
            )
            output.print_table([name.replace("_", " ") for name in names], rows, empty)


@click.command()
@options.as_json
@options.journal
def tools(as_json: bool, journal_path: Path) -> None:
    """List the MCP tools that agents asked to call, with how often each was allowed and denied."""
    _print_view(journal_path, "tool_calls", as_json, "No tool calls.")


@click.command()
@options.as_json
@options.journal
def risk(as_json: bool, journal_path: Path) -> None:
    """Count the prompts by risk and reason, the highest first."""
    _print_view(journal_path, "risk", as_json, "No prompts.")


@click.command()
@_sessions
@_limit
@options.as_json
@options.journal
def log(session: str | None, limit: int | None, as_json: bool, journal_path: Path) -> None:
    """Print the records themselves. With --json, each line is exactly the text that was hashed."""
    with reading(journal_path) as journal:
        only = find_session(journal, session).id if session else None
        after = _before_latest(journal, only, limit or _TABLE_ROWS) if limit or not as_json else 0
        bodies = journal.bodies(session=only, after=after)
        if as_json:
            sys.stdout.buffer.writelines(body.encode() + b"\n" for body in bodies)
            sys.stdout.flush()
            return
        if after and not limit:
            output.say(f"Showing the latest {_TABLE_ROWS}; see --limit and --json for more.")
        output.print_table(("seq", "time", "session", "kind", "facts"), map(_record_row, bodies), "No records.")


def _before_latest(journal: Journal, session: str | None, count: int) -> int:
    if session is None:
        return max(journal.size() - count, 0)
    sql = f"SELECT seq FROM records WHERE {SESSION_OF_BODY} = ? ORDER BY seq DESC LIMIT 1 OFFSET ?"
    row = journal.db.execute(sql, (session, count)).fetchone()
    return int(row[0]) if row else 0


def _record_row(body: str) -> tuple[object, ...]:
    record = msgspec.json.decode(body)
    facts = " ".join(
        f"{name}={value if isinstance(value, str) else msgspec.json.encode(value).decode()}"
        for name, value in record.items()
        if name not in _ENVELOPE and value is not None and value != []
    )
    return record["seq"], local_time(record["time"]), record["session"][:SHORT_ID], record["kind"], facts
