"""Work that may block, kept off the thread that draws."""

import sqlite3
import threading
from collections.abc import Callable

from journal.errors import JournalError

FAILURES = (JournalError, sqlite3.Error, OSError)  # what is shown to the person, and does not end the console


def in_background(work: Callable[[], object]) -> None:
    """On a daemon thread, so that closing the console never waits for a stalled host."""
    threading.Thread(target=work, daemon=True).start()
