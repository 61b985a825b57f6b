"""The text formats, by the names that `export --format` takes."""

from collections.abc import Callable
from typing import TextIO

from journal.store import Journal
from views.exports.cast import write_session_cast
from views.exports.json_lines import write_json_lines
from views.exports.ocsf import write_ocsf
from views.exports.spreadsheet import write_csv
from views.filters import Filters

TEXT_WRITERS: dict[str, Callable[[Journal, Filters, TextIO], None]] = {
    "cast": write_session_cast,
    "csv": write_csv,
    "jsonl": write_json_lines,
    "ocsf": write_ocsf,
}
