import sys
from pathlib import Path

import click

from journal.errors import InputError
from journal.signing import Signer
from journal.store import Journal
from journal.verify import verify as verify_journal
from supervisor import places, tables
from supervisor.opening import open_to_write
from supervisor.table_check import table_problems
from views.cli import options, output
from views.text import visible

_MAX_NOTE = 1 << 16


def _existing_or_new(path: Path) -> Journal:
    return Journal.open(path) if path.exists() else open_to_write(path)


@click.command()
@options.journal
def checkpoint(journal_path: Path) -> None:
    """Print a signed checkpoint of the journal as it is now.

    Keep it where this machine's user cannot change it. With it, `verify` proves that nothing before now was
    rewritten or cut off.
    """
    with _existing_or_new(journal_path) as journal:
        sys.stdout.buffer.write(journal.checkpoint(Signer.load(places.signing_key())).encode())


@click.command()
@options.journal
def key(journal_path: Path) -> None:
    """Print the public key that verifies this journal's checkpoints."""
    with _existing_or_new(journal_path) as journal:
        click.echo(Signer.load(places.signing_key()).verifier_key(journal.origin))


@click.command()
@click.option("--checkpoint", "note", type=click.Path(allow_dash=True), help="An earlier checkpoint, kept elsewhere.")
@click.option("--key", "verifier", metavar="VKEY", help="The verifier key, or a file that holds it.")
@options.as_json
@options.journal
def verify(note: str | None, verifier: str | None, as_json: bool, journal_path: Path) -> None:
    """Check that nothing in the journal was altered. Exits 1 if anything was.

    Whoever holds the signing key can rewrite a whole journal. Only an earlier checkpoint shows that.
    """
    if verifier and ("+" not in verifier or not verifier.startswith("agent-journal/")) and Path(verifier).is_file():
        verifier = _read(verifier)
    with Journal.open(journal_path) as journal:
        with output.progress("Verifying", journal.size()) as advance:
            done = 0

            def report_progress(records: int) -> None:
                nonlocal done
                advance(records - done)
                done = records

            report = verify_journal(journal, checkpoint=note and _read(note), key=verifier, progress=report_progress)
        report.problems.extend(table_problems(journal) if not report.problems else ())
        own_key = Signer.load(path).verifier_key(journal.origin) if (path := places.signing_key()).exists() else None
    if as_json:
        output.print_json([{"ok": not report.problems, **vars(report)}])
    elif report.problems:
        click.echo(visible("\n".join(f"FAILED: {problem}" for problem in report.problems)))
    else:
        click.echo(f"Intact: {output.count(report.records, 'record')}, {report.sealed:,} under a signed checkpoint.")
        if note:
            click.echo("It extends the given checkpoint.")
        for other in () if verifier else (each for each in report.keys if each != own_key):
            output.say(f"Signed by a key that is not yours, so check it with its owner: {other}")
    sys.exit(int(bool(report.problems)))


@click.command()
@options.journal
def rebuild(journal_path: Path) -> None:
    """Make the tables and views again from the records, which are not touched."""
    Journal.open(journal_path).close()  # so that a mistyped path makes no new journal
    with open_to_write(journal_path) as journal:
        tables.rebuild(journal)
        output.say(f"Rebuilt from {output.count(journal.size(), 'record')}.")


def _read(name: str) -> str:
    try:
        with click.open_file(name, "rb") as file:
            data: bytes = file.read(_MAX_NOTE)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")
