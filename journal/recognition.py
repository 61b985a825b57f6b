"""Telling a journal that this version can read from any other file, which must stay as it is."""

import sqlite3
import stat
from contextlib import closing
from pathlib import Path

from journal import schema
from journal.errors import InputError, NoJournal
from journal.locking import primary_code


def refuse_other_files(path: Path) -> None:
    """Looks at the header without locks, recovery or sidecars. An empty file passes, to be made a journal."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise NoJournal(f"there is no journal at {path}") from None
    if not stat.S_ISREG(status.st_mode):
        raise not_a_journal(path, "it is a directory" if stat.S_ISDIR(status.st_mode) else "it is not a regular file")
    if status.st_size == 0:
        return
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as connection:
        # Without this, a file that is growing under us looks cut short.
        connection.execute("PRAGMA writable_schema = ON")
        try:
            if read_format(path, connection) == 0:
                raise not_a_journal(path)
        except sqlite3.DatabaseError as error:
            if primary_code(error) == sqlite3.SQLITE_NOTADB:
                raise not_a_journal(path, "it is not a SQLite database") from error
            if primary_code(error) != sqlite3.SQLITE_CORRUPT:  # that is for a connection with locks to judge
                raise


def read_format(path: Path, connection: sqlite3.Connection) -> int:
    """The journal's format, or 0 if the database is not marked as a journal. Raises InputError if it is too new."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
        return 0
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > schema.FORMAT:
        raise InputError(
            f"{path} is a journal of a newer format ({version}; this version reads up to {schema.FORMAT}):"
            " upgrade agent-journal"
        )
    return version


def not_a_journal(path: Path, why: str = "it holds something else") -> InputError:
    return InputError(f"{path} is not a journal: {why}")
