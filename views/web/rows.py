"""Single rows of the journal's tables."""

from journal.store import Journal
from supervisor import tables


def first(journal: Journal, kind: type[tables.Row], clauses: str, *values: object) -> tables.Row | None:
    found = list(tables.select(journal.db, kind, f"{clauses} LIMIT 1", *values))
    return found[0] if found else None
