"""What model_anthropic.py and model_responses.py share: the script and the HTTP plumbing.

A script is a JSON object whose "turns" the model plays in order, one per request:

    {"say": "text"}                                        answer and hand back to the user
    {"shell": "touch a.txt"}                               run a shell command
    {"write": {"path": "a.txt", "content": "text\\n"}}      create a file
    {"edit": {"path": "a.txt", "old": "x", "new": "y"}}    replace whole lines of a file
    {"mcp": {"tool": "read_note", "arguments": {...}}}     call a tool of mcp_server.py
    {"fetch": "{base_url}/page"}                           fetch a URL (Claude Code only)
    {"call": {"name": "Tool", "arguments": {...}}}         call any tool by the agent's own name
    {"parallel": [{"shell": "..."}, {"shell": "..."}]}     several calls in one answer

"say" can accompany any call; "pace" is the pause in seconds between streamed words.
"{base_url}" stands for this server. Once the script is used up the model says "Done."
"""

from __future__ import annotations

import argparse
import json
import re
import time
from collections import deque
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, ClassVar

Json = dict[str, Any]
CALLS = ("shell", "write", "edit", "mcp", "fetch", "call")


def words(turn: Json) -> Iterator[str]:
    """Yield the turn's text word by word, at the turn's pace."""
    for word in re.findall(r"\s*\S+|\s+", turn.get("say", "")):
        time.sleep(turn.get("pace", 0.005))
        yield word


def calls(turn: Json) -> list[tuple[str, Any]]:
    """Return the turn's tool calls as (kind, value) pairs."""
    steps = turn.get("parallel", [turn])
    return [(kind, step[kind]) for step in steps for kind in CALLS if kind in step]


class ScriptedModel(BaseHTTPRequestHandler):
    """Streams server-sent events to POSTs on `endpoint`; subclasses supply the events."""

    endpoint: ClassVar[str]
    turns: ClassVar[deque[Json]]
    log: ClassVar[Path | None] = None

    def events(self, request: Json) -> Iterator[Json]:
        raise NotImplementedError

    def next_turn(self) -> Json:
        return self.turns.popleft() if self.turns else {"say": "Done."}

    def do_GET(self) -> None:
        if self.path != "/page":
            self.send_error(404)
            return
        self.begin("text/plain")
        self.wfile.write(b"A page from the scripted model server.\n")

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.partition("?")[0].endswith(self.endpoint):
            self.send_error(404)
            return
        if self.log:
            with self.log.open("ab") as log:
                log.write(body + b"\n")
        self.begin("text/event-stream")
        try:
            for event in self.events(json.loads(body)):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        except ConnectionError:
            pass  # the user interrupted the answer

    def begin(self, content_type: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: the terminal belongs to the agent."""

    @classmethod
    def main(cls) -> None:
        parser = argparse.ArgumentParser(description="Serve a script; print the base URL.")
        parser.add_argument("script", type=Path)
        parser.add_argument("--port", type=int, default=0, help="default: any free port")
        parser.add_argument("--log", type=Path, help="append each request body to this file")
        args = parser.parse_args()
        server = ThreadingHTTPServer(("127.0.0.1", args.port), cls)
        base_url = f"http://127.0.0.1:{server.server_port}"
        script = args.script.read_text(encoding="utf-8").replace("{base_url}", base_url)
        cls.turns, cls.log = deque(json.loads(script)["turns"]), args.log
        print(base_url, flush=True)
        server.serve_forever()
