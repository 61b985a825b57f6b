import sys
from pathlib import Path

import click

from journal.errors import InputError
from supervisor.config import load_config
from views.cli import options


@click.command()
@options.journal_and_config
def console(journal_path: Path, config_path: Path | None) -> None:
    """Watch every running agent, and answer their prompts from one queue.

    Starts the agents that the configuration lists. Closing the console leaves them running. Press ? for the keys.
    """
    config = load_config(config_path)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("the console needs a terminal; in a script, use `pending` and `decide`")
    from views.console.app import Console

    app = Console(journal_path, config, config_path)
    app.run()
    sys.exit(app.return_code)
