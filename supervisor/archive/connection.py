"""Reaching an archive, and setting one up. No password leaves this module in a name or a message."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from journal.errors import InputError, JournalError, Unreachable

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError:
    raise InputError("the archive needs psycopg: install agent-journal with its extra, `[postgres]`") from None

FORMAT = 1
_SCRIPTS = ("tables.sql", "fold.sql", "intake.sql", "upkeep.sql", "views.sql")
_SET_UP_LOCK = int.from_bytes(b"AgJr")
_FORM = "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @ / % or space in its parts percent-encoded"
_PASSING = psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction  # the latter from a standby
_URL = re.compile(r"postgres(?:ql)?://(?:[^@/]*@)?[^@]*")


class Head(NamedTuple):
    """What the archive holds of one journal."""

    size: int = 0
    content_through: int = 0
    note: str | None = None
    key: str | None = None


class Address:
    def __init__(self, url: str) -> None:
        self.options = _parse(url)
        host, port, database = (self.options.get(name, "") for name in ("host", "port", "dbname"))
        self.name = f"postgresql://{host}{port and ':'}{port}/{database}"


def _parse(url: str) -> dict[str, Any]:
    """libpq's own complaints quote the URL, and it takes part of an ill-escaped password for the host or the port."""
    if _URL.fullmatch(url):
        with suppress(psycopg.Error, UnicodeError):
            options = conninfo_to_dict(url)
            if re.fullmatch(r"[\d,]*", str(options.get("port", ""))):
                return options
    raise InputError(f"that is not the address of an archive: {_FORM}")


class Archive:
    def __init__(self, address: Address, db: psycopg.Connection[Any]) -> None:
        self.name = address.name
        self.db = db
        self.created = False

    @classmethod
    @contextmanager
    def open(cls, address: Address, *, create: bool = False) -> Iterator[Self]:
        """Errors of the database, also inside the block, come out as ours. With `create`, an empty one is set up."""
        defaults = {"fallback_application_name": "agent-journal", "keepalives_idle": 30, "tcp_user_timeout": 60_000}
        defaults |= {} if "PGCONNECT_TIMEOUT" in os.environ else {"connect_timeout": 10}
        options: dict[str, Any] = defaults | address.options | {"client_encoding": "UTF8"}
        try:
            with psycopg.connect(autocommit=True, **options) as db:
                archive = cls(address, db)
                archive._prepare(create)
                yield archive
        except psycopg.Error as error:
            kind = Unreachable if isinstance(error, _PASSING) else JournalError
            cause = " ".join((error.diag.message_primary or str(error).partition("\n")[0]).split())
            hint = "; docs/team.md has the grants" * isinstance(error, psycopg.errors.InsufficientPrivilege)
            raise kind(f"cannot use the archive {address.name}: {cause}{hint}") from None

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """For a reviewer."""
        if not self._may_use("agent_journal"):
            raise JournalError(f"reading the archive {self.name} takes a reviewer's role; docs/team.md has the grants")
        with self.db.transaction():
            self.db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            self.db.execute(
                "SET LOCAL search_path = agent_journal; SET LOCAL TimeZone = UTC; SET LOCAL DateStyle = ISO"
            )
            yield

    def rows(self, sql: str, *values: object) -> Iterator[Any]:
        """A result of any length, a page at a time. Only inside a snapshot."""
        with self.db.cursor(f"rows_{os.urandom(8).hex()}", binary=True) as cursor:
            cursor.itersize = 500
            yield from cursor.execute(sql, values)

    def own_head(self, journal: str) -> Head:
        row = self.db.execute("SELECT * FROM agent_journal_intake.head(%s)", [journal]).fetchone()
        return Head(*row or ())

    def head(self, journal: str) -> Head:
        """As a reviewer sees it, or else as its shipper does."""
        if not self._may_use("agent_journal"):
            return self.own_head(journal)
        sql = """
            SELECT j.size, j.content_through, c.note, c.key FROM agent_journal.journals j
            LEFT JOIN agent_journal.checkpoints c ON c.journal = j.id AND c.size = j.size WHERE j.id = %s"""
        return Head(*self.db.execute(sql, [journal]).fetchone() or ())

    def _prepare(self, create: bool) -> None:
        found = self._format()
        if found is None and create:
            self._create()
            found = self._format()
        if found is None:
            raise InputError(
                f"there is no archive in {self.name}; its owner makes one with `agent-journal archive init`"
            )
        if found != str(FORMAT):
            raise InputError(f"{self.name} is an archive of a newer format ({found}): upgrade agent-journal")

    def _format(self) -> str | None:
        """From a comment, which every role can read."""
        sql = "SELECT obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname = 'agent_journal'"
        for (comment,) in self.db.execute(sql):
            if not (comment or "").startswith("agent-journal archive, format "):
                raise InputError(f"{self.name} has a schema agent_journal that holds something else")
            return str(comment.split()[-1])
        return None

    def _create(self) -> None:
        info = self.db.info
        if info.server_version < 140_000 or info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
            raise InputError("an archive needs PostgreSQL 14 or later, and a database whose encoding is UTF8")
        if not self._value("SELECT has_database_privilege(current_database(), 'CREATE')"):
            raise InputError(
                f"there is no archive in {self.name}, and this role may not make one: the database's owner has to run"
                " `agent-journal archive init`"
            )
        with self.db.transaction():
            self.db.execute("SELECT pg_advisory_xact_lock(%s)", [_SET_UP_LOCK])
            if self._format() is None:
                for script in _SCRIPTS:
                    self.db.execute(Path(__file__).with_name(script).read_bytes())
                self.db.execute(f"COMMENT ON SCHEMA agent_journal IS 'agent-journal archive, format {FORMAT}'")
                self.created = True

    def _may_use(self, schema: str) -> bool:
        return bool(self._value("SELECT has_schema_privilege(%s, 'USAGE')", schema))

    def _value(self, sql: str, *values: object) -> Any:
        return self.db.execute(sql, values).fetchall()[0][0]
