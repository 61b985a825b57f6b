"""A host holds a file lock for as long as it lives, which is how others learn that it was killed."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from journal.errors import StorageError
from journal.records import Entry, SessionEnded
from journal.store import Journal
from supervisor import tables
from supervisor.copies import is_sealed_copy
from supervisor.recorder import utc
from supervisor.state import Session, State


def lock_path(journal: Path, session: str) -> Path:
    """Beside the journal, so that every reader finds it whatever its environment."""
    return journal.with_name(f".{journal.name}.hosts") / session.replace("/", "_")


class Address(msgspec.Struct):
    """The content of a host's lock file."""

    socket: str
    monitor: int


class HostLock:
    def __init__(self, journal: Path, session: str) -> None:
        self.path = lock_path(journal, session)
        try:
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            self._fd = os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600)
            fcntl.flock(self._fd, fcntl.LOCK_EX)
        except OSError as error:
            raise StorageError(f"cannot lock {self.path}: {error.strerror}") from error

    def publish(self, address: Address) -> None:
        os.write(self._fd, msgspec.json.encode(address))

    def release(self) -> None:
        _discard(self.path)
        os.close(self._fd)


def _discard(lock: Path) -> None:
    with suppress(OSError):  # a free lock that stays, as in a read-only folder, misleads nobody
        lock.unlink()


def is_hosted(journal: Path, session: str) -> bool:
    try:
        with lock_path(journal, session).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except OSError:  # held, or not ours to test: either way we have not seen it end
        return True
    return False


def address(journal: Path, session: str) -> Address | None:
    try:
        found = msgspec.json.decode(lock_path(journal, session).read_bytes(), type=Address)
    except (OSError, msgspec.DecodeError):
        return None
    return found if is_hosted(journal, session) else None


def monitors(journal: Path) -> dict[int, str]:
    """The process at the top of each running agent's tree, and its session."""
    addresses = ((address(journal, lock.name), lock.name) for lock in lock_path(journal, "any").parent.glob("*"))
    return {found.monitor: session for found, session in addresses if found}


def _abandoned(journal: Journal) -> list[Session]:
    running = tables.select(journal.db, Session, "WHERE status = 'running' AND source = 'seen'")
    free = [session.id for session in list(running) if not is_hosted(journal.path, session.id)]
    # Read again: a host that ended well in the meantime has said so.
    return [s for id in free for s in tables.select(journal.db, Session, "WHERE id = ? AND status = 'running'", id)]


def _interruption(session: Session) -> SessionEnded:
    return SessionEnded(
        session=session.id, n=session.records, time=utc(time.time()), at=session.seconds, status="interrupted"
    )


def record_interruptions(journal: Journal) -> None:
    if _abandoned(journal):
        with journal.transaction():
            sessions = _abandoned(journal)
            journal.append([Entry(_interruption(session)) for session in sessions])
        for session in sessions:
            lock = lock_path(journal.path, session.id)
            with suppress(OSError, msgspec.DecodeError):
                socket = Path(msgspec.json.decode(lock.read_bytes(), type=Address).socket)
                if socket.name == session.id and socket.is_socket():
                    socket.unlink()
            _discard(lock)


def show_interruptions(journal: Journal) -> None:
    """For a reader: make this connection's tables look as they will once the next writer has been."""
    sessions, db, state = _abandoned(journal), journal.db, State()
    if not sessions or is_sealed_copy(journal):  # whose hosts are elsewhere
        return
    for session in sessions:
        state.resume([session], tables.unsettled(db, session.id))
        state.apply(_interruption(session))
    for table, rows in (("sessions", state.sessions.values()), ("prompts", state.prompts.values())):
        if not db.execute("SELECT 1 FROM temp.sqlite_master WHERE name = ?", [table]).fetchone():
            db.execute(f"CREATE TEMP TABLE interrupted_{table} AS SELECT * FROM main.{table} LIMIT 0")
            db.execute(
                f"CREATE TEMP VIEW {table} AS SELECT * FROM interrupted_{table} UNION ALL"
                f" SELECT * FROM main.{table} WHERE id NOT IN (SELECT id FROM interrupted_{table})"
            )
            table = f"interrupted_{table}"
        tables.save(db, table, rows)
    tables.shadow_views(db)
