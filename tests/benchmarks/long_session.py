"""Times the screen at each prompt of a session with 100 MB of coloured output.

python tests/benchmarks/long_session.py
"""

import json
import tempfile
import time
from pathlib import Path

from supervisor import tables, transcript
from supervisor.config import Config
from supervisor.importing import play
from supervisor.opening import find_session, open_to_write
from supervisor.state import Prompt
from supervisor.terminal.asciicast import Recording

PROMPTS, READS = 40, 600


def write_recording(path: Path) -> None:
    with path.open("w") as out:
        print(json.dumps({"version": 2, "width": 120, "height": 40}), file=out)
        for prompt in range(PROMPTS):
            for read in range(READS):
                lines = "".join(f"\x1b[32mok\x1b[0m {prompt}.{read}.{line} {'building ' * 7}\r\n" for line in range(50))
                print(json.dumps([10 * prompt + read / 1000, "o", lines]), file=out)
            for after, code, text in ((1, "o", f"Step {prompt}? [y/N] "), (2, "i", "y\r"), (3, "o", "y\r\n")):
                print(json.dumps([10 * prompt + after, code, text]), file=out)


with tempfile.TemporaryDirectory() as folder, open_to_write(Path(folder, "journal.db")) as journal:
    write_recording(recording := Path(folder, "long.cast"))
    entries = list(play(Recording.open(str(recording)), "generic", Config()))
    journal.append(entries)
    session, seconds = find_session(journal, "last"), []
    for number, prompt in enumerate(list(tables.select(journal.db, Prompt, "ORDER BY seq"))):
        began = time.perf_counter()
        assert f"Step {number}? [y/N]" in transcript.screen_at_prompt(journal, session, prompt).display
        seconds.append(time.perf_counter() - began)
    print(f"{prompt.position / 1e6:.0f} MB, {len(seconds)} prompts: slowest screen {max(seconds) * 1000:.0f} ms")
