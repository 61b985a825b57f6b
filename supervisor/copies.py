"""Telling a sealed copy, which nobody writes to, from a live journal."""

from journal.store import Journal

ABOUT_TABLE = "about_this_copy"


def is_sealed_copy(journal: Journal) -> bool:
    """One that has been written to since is in WAL mode again, and a journal like any other, unless it is a team's."""
    marks = {name for (name,) in journal.db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    untouched = journal.db.execute("PRAGMA journal_mode").fetchone()[0] != "wal"
    return ABOUT_TABLE in marks and (untouched or "origins" in marks)
