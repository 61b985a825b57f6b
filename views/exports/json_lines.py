"""JSON Lines of sessions, prompts and events in the journal's order, shaped as the listing commands print them."""

import heapq
from operator import itemgetter
from typing import TextIO

import msgspec

from journal.store import Journal
from views.exports import selection
from views.filters import Filters
from views.shapes import json_line, prompt_json, session_json


def write_json_lines(journal: Journal, filters: Filters, out: TextIO) -> None:
    sessions = ({"kind": "session", **session_json(session)} for session in filters.chosen_sessions(journal.db))
    prompts = ({"kind": "prompt", **prompt_json(prompt)} for prompt in filters.prompts(journal.db))
    events = map(msgspec.structs.asdict, selection.events(journal.db, filters))
    for line in heapq.merge(sessions, prompts, events, key=itemgetter("seq")):
        out.write(json_line(line) + "\n")
