"""Telling a sealed copy, which nobody writes to, from a live journal."""

from journal.store import Journal

ABOUT_TABLE = "about_this_copy"


def is_sealed_copy(journal: Journal) -> bool:
    """A copy that has been written to since is in WAL mode again, and is a journal like any other."""
    marked = journal.db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [ABOUT_TABLE]).fetchone()
    return bool(marked) and journal.db.execute("PRAGMA journal_mode").fetchone()[0] != "wal"
