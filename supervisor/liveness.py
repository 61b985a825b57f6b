"""A host holds a file lock for as long as it lives, which is how others learn that it was killed."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from journal.errors import StorageError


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
        found = _read_address(lock_path(journal, session))
    except (OSError, msgspec.DecodeError):
        return None
    return found if is_hosted(journal, session) else None


def monitors(journal: Path) -> dict[int, str]:
    """The process at the top of each running agent's tree, and its session."""
    addresses = ((address(journal, lock.name), lock.name) for lock in lock_path(journal, "any").parent.glob("*"))
    return {found.monitor: session for found, session in addresses if found}


def clear_away(journal: Path, session: str) -> None:
    """Remove the lock and the socket that a killed host left."""
    lock = lock_path(journal, session)
    with suppress(OSError, msgspec.DecodeError):
        socket = Path(_read_address(lock).socket)
        if socket.name == session and socket.is_socket():
            socket.unlink()
    _discard(lock)


def _read_address(lock: Path) -> Address:
    return msgspec.json.decode(lock.read_bytes(), type=Address)
