from datetime import datetime
from pathlib import Path

import click

from supervisor import transcript
from supervisor.opening import find_session, open_to_read
from supervisor.terminal.asciicast import write_cast
from views.cli import options


@click.command()
@click.option("--format", "kind", type=click.Choice(["cast"]), required=True, help="asciicast v2.")
@click.option("-o", "--output", "file", type=click.Path(dir_okay=False), default="-", help="A file to write.")
@click.argument("session")
@options.journal
def export(kind: str, file: str, session: str, journal_path: Path) -> None:
    """Write a session's masked transcript, for asciinema and other players."""
    if file != "-" and Path(file).resolve() == journal_path.resolve():
        raise click.BadParameter("that is the journal itself", param_hint="--output")
    with open_to_read(journal_path) as journal:
        found = find_session(journal, session)
        events = transcript.events(transcript.session_entries(journal, found))
        size, began = transcript.size(next(events)), datetime.fromisoformat(found.started).timestamp()
        with click.open_file(file, "w", encoding="utf-8") as out:
            write_cast(out, *size, events, timestamp=began, title=found.name)  # type: ignore[arg-type]
