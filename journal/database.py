"""The SQLite file under a journal: opening or creating it, and transactions on it.

Only SQLite may open an existing file, even to read its header: closing any other descriptor of it would drop the
POSIX locks of every connection in this process.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from journal import schema
from journal.errors import InputError, NoJournal, StorageError
from journal.files import PRIVATE_FILE, make_private_folder
from journal.locking import begin_immediate, execute_when_free, primary_code
from journal.recognition import not_a_journal, read_format, refuse_other_files
from journal.replacement import FileWatch

RUN_VERIFY = "run `agent-journal verify`"
_WAL_BYTES_KEPT = 16 * 1024 * 1024
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class JournalLost(StorageError):
    """The journal is damaged or gone, which waiting will not mend."""


class Database:
    """One connection. Threads may share it: their transactions and snapshots take turns."""

    connection: sqlite3.Connection
    _watch: FileWatch  # only if it is open for writing

    def __init__(self, path: Path, *, write: bool, timeout: float) -> None:
        self.path = path
        self._write = write
        self._timeout = timeout
        self._wal = Path(f"{path}-wal")
        self._turn = threading.RLock()
        self._writing = False
        self._made_sidecars = False
        self._descriptor: int | None = None
        with self.reporting("open", OSError):
            if write:
                _create_if_missing(path)
            refuse_other_files(path)
            self.connection = self._connect("mode=rw") if write else self._connect_read_only()
            try:
                self._set_up()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        with self._turn:
            self.connection.close()
            if self._descriptor is not None:
                os.close(self._descriptor)
                self._descriptor = None
            if self._made_sidecars:
                self._made_sidecars = False
                self._remove_unused_sidecars()

    def checkpointing_connection(self) -> sqlite3.Connection:
        """A second connection, since none can checkpoint the WAL from inside its own transaction."""
        connection = self._connect("mode=rw")
        for setting in ("synchronous = FULL", "checkpoint_fullfsync = ON"):
            connection.execute(f"PRAGMA {setting}").fetchall()
        return connection

    def descriptor(self) -> int:
        """Of the file itself. It is closed only after the connection, which must be this process's last to the file."""
        if self._descriptor is None:
            self._descriptor = os.open(self.path, os.O_RDWR)
        self._require_same_files()
        return self._descriptor

    def query(self, sql: str, values: Sequence[object]) -> list[Any]:
        """Waits for another thread's transaction, whose rows may yet be rolled back."""
        with self._turn:
            try:
                return self.connection.execute(sql, values).fetchall()
            except sqlite3.Error as error:
                raise self._failure("write" if self._writing else "read", error) from error
            except UnicodeEncodeError as error:
                raise InputError(f"{error.object!r} is not valid Unicode") from error

    @contextmanager
    def reporting(self, action: str, *also: type[Exception]) -> Iterator[None]:
        """Turn SQLite's errors, and any others named, into a StorageError that says what went wrong."""
        failures: tuple[type[Exception], ...] = (sqlite3.Error, *also)
        try:
            yield
        except failures as error:
            raise self._failure(action, error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._turn, self.reporting("write"):
            if self._writing:
                with self._savepoint():
                    yield
                return
            if not self._write:
                raise StorageError(f"cannot write the journal {self.path}: it was opened read-only")
            if self.connection.in_transaction:
                raise StorageError(f"cannot write the journal {self.path} from inside a snapshot")
            self._require_same_files()
            try:
                with self.reporting("write", OSError):
                    begin_immediate(self.connection, self._wal, self._timeout)
                    if self._watch.is_overwritten():
                        raise self._replaced()
                self._writing = True
                yield
                self._require_same_files()
                self.connection.execute("COMMIT")
            finally:
                self._writing = False
                self.connection.rollback()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._turn, self.reporting("read"):
            if self.connection.in_transaction:
                yield
                return
            self.connection.execute("BEGIN")
            try:
                self.connection.execute("PRAGMA user_version").fetchall()  # the first read fixes the view
                yield
            finally:
                self.connection.rollback()

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        # SQLite abandons the whole transaction on some errors; carrying on would commit only its second half.
        if not self.connection.in_transaction:
            raise StorageError(f"cannot write the journal {self.path}: an earlier error ended the transaction")
        self.connection.execute("SAVEPOINT nested")
        try:
            yield
        except BaseException:
            if self.connection.in_transaction:
                self.connection.execute("ROLLBACK TO nested")
            raise
        finally:
            if self.connection.in_transaction:
                self.connection.execute("RELEASE nested")

    def _connect(self, options: str) -> sqlite3.Connection:
        uri = f"{self.path.as_uri()}?{options}"
        return sqlite3.connect(uri, uri=True, timeout=self._timeout, isolation_level=None, check_same_thread=False)

    def _connect_read_only(self) -> sqlite3.Connection:
        at_rest = not self._wal.exists()
        if at_rest and not os.access(self.path.parent, os.W_OK):
            # SQLite cannot make its sidecars here. With no WAL, nobody is writing and the file holds everything.
            return self._connect("mode=ro&immutable=1")
        self._made_sidecars = at_rest
        return self._connect("mode=ro")

    def _remove_unused_sidecars(self) -> None:
        """A read-only connection makes an empty -wal and -shm. Only a writable one, closing last, removes them."""
        with suppress(OSError, sqlite3.Error):
            if self._wal.stat().st_size == 0:
                with closing(self._connect("mode=rw")) as connection:
                    connection.execute("PRAGMA user_version").fetchall()

    def _set_up(self) -> None:
        version = read_format(self.path, self.connection)
        if not self._write:
            if version == 0:
                raise NoJournal(f"there is no journal at {self.path}: the file is empty")
            return
        for setting in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON", "temp_store = MEMORY"):
            self.connection.execute(f"PRAGMA {setting}").fetchall()
        self.connection.execute(f"PRAGMA journal_size_limit = {_WAL_BYTES_KEPT}").fetchall()
        if version < schema.FORMAT:
            self._migrate()
        # WAL comes after the schema, so that the mark of a journal is always in the main file.
        execute_when_free(self.connection, "PRAGMA journal_mode = WAL", self._timeout)
        read_format(self.path, self.connection)  # the first read opens the WAL file
        self._watch = FileWatch(self.path, self.connection)

    def _migrate(self) -> None:
        migrate = schema.migrator(self.connection)
        begin_immediate(self.connection, self._wal, self._timeout)
        try:
            version = read_format(self.path, self.connection)  # another process may have got here first
            if version == 0:
                if self.connection.execute("SELECT 1 FROM sqlite_master").fetchall():
                    raise not_a_journal(self.path)
                self.path.chmod(PRIVATE_FILE)  # SQLite gives the sidecars the same mode
                # Hosts of a deleted journal of this name may still be using its WAL index.
                Path(f"{self.path}-shm").unlink(missing_ok=True)
            if version < schema.FORMAT:
                migrate()
                self.connection.execute("COMMIT")
        finally:
            self.connection.rollback()

    def _require_same_files(self) -> None:
        with self.reporting("write", OSError):
            if self._watch.is_replaced():
                raise self._replaced()

    def _replaced(self) -> JournalLost:
        return JournalLost(
            f"cannot write the journal {self.path}: it was deleted or replaced while in use; start a new session"
        )

    def _failure(self, action: str, error: Exception) -> StorageError:
        damaged = isinstance(error, sqlite3.Error) and primary_code(error) in _DAMAGE
        kind = JournalLost if damaged else StorageError
        return kind(f"cannot {action} the journal {self.path}: {self._cause(error)}")

    def _cause(self, error: Exception) -> str:
        if not isinstance(error, sqlite3.Error):
            return str(error)
        match primary_code(error):
            case sqlite3.SQLITE_BUSY:
                return f"another process kept it locked for more than {self._timeout:g} s"
            case code if code in _DAMAGE:
                return f"it is damaged ({error}); {RUN_VERIFY}"
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
                return f"{error}; check the permissions of the file and its folder"
            case sqlite3.SQLITE_IOERR:
                return f"{error} ({error.sqlite_errorname}); the disk may be full or failing"
        return str(error)


def _create_if_missing(path: Path) -> None:
    """SQLite would create the file readable by everyone."""
    try:
        make_private_folder(path.parent)
    except FileExistsError as error:
        raise InputError(f"cannot make a journal at {path}: {error.filename} is not a directory") from error
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE_FILE))
