"""The table in an exported database that says what the file is."""

import sqlite3
import time

from supervisor import upkeep
from supervisor.copies import ABOUT_TABLE
from supervisor.recorder import utc


def write_about(db: sqlite3.Connection, **facts: str) -> None:
    db.execute(f"DROP TABLE IF EXISTS {ABOUT_TABLE}")
    db.execute(f"CREATE TABLE {ABOUT_TABLE} (fact TEXT, value TEXT)")
    facts |= {"exported": utc(time.time()), "exported_by": upkeep.actor()}
    db.executemany(f"INSERT INTO {ABOUT_TABLE} VALUES (?, ?)", facts.items())
