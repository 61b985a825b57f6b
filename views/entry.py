"""Where `agent-journal` starts. A hook runs on every tool call, and has no time to load the command line."""

import gc
import sys


def main() -> None:
    gc.set_threshold(100_000)  # importing makes many objects and no garbage
    words = sys.argv[1:]
    if words[:1] == ["hook"] and words[1:2] in (["claude"], ["codex"]) and not {"-h", "--help"} & set(words):
        from supervisor.reports.hook import receive

        options = [part for word in words[2:] for part in (word.split("=", 1) if word.startswith("--") else [word])]
        given = dict(zip(options[::2], options[1::2], strict=False))
        receive(words[1], given.get("--journal"), given.get("--config"))
    else:
        from views import cli

        cli.main()
