"""Noticing that a journal's files were deleted, replaced or overwritten while they were open.

SQLite would go on committing to a file that has no name any more, and report success.
"""

import sqlite3
from contextlib import suppress
from pathlib import Path


class FileWatch:
    """Make it once the connection has opened the WAL. Its checks may raise OSError."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self._path, self._connection = path, connection
        self._file_id = _identify(path)
        self._sidecar_ids = {sidecar: _identify(sidecar) for sidecar in (Path(f"{path}-wal"), Path(f"{path}-shm"))}
        self._schema_version = self._least_size = 0

    def is_replaced(self) -> bool:
        same_file = _identify(self._path) == self._file_id
        same_sidecars = all(_identify(sidecar) == ours for sidecar, ours in self._sidecar_ids.items())
        if same_sidecars and not same_file:
            self._take_sidecars_along()
        return not (same_file and same_sidecars and self._path.stat().st_size)

    def is_overwritten(self) -> bool:
        """`cp` keeps the file's identity. But a backup is smaller, and only VACUUM, a change of schema, shrinks one."""
        names = "schema_version", "page_count", "page_size"
        version, pages, page_size = (self._connection.execute(f"PRAGMA {name}").fetchone()[0] for name in names)
        size = self._path.stat().st_size
        if version <= self._schema_version and size < self._least_size:
            return True
        self._schema_version, self._least_size = version, min(size, pages * page_size)
        return False

    def _take_sidecars_along(self) -> None:
        """The WAL's pages belong in our file, wherever it went, and would spoil any other that takes its name."""
        with suppress(OSError, sqlite3.Error):
            [(busy, _, _)] = self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            for sidecar, ours in self._sidecar_ids.items():
                if not busy and _identify(sidecar) == ours:
                    sidecar.unlink()


def _identify(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_dev, status.st_ino
