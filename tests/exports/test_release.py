"""Where exports go, and how they are journalled."""

import os
import subprocess

import pytest

from journal.errors import InputError
from supervisor import places
from views.exports import destination, release
from views.filters import Filters


def test_an_export_is_private_and_journalled_without_its_arguments(cli, tmp_path, journalled):
    (target := tmp_path / "privateword.csv").write_text("old")
    cli("export", "--format", "csv", "--search", "plainword", "--risk", "high", "-o", target)
    assert len(target.read_text().splitlines()) == 3
    assert target.stat().st_mode & 0o777 == 0o600
    assert [(each.format, each.selection) for each in journalled()] == [("csv", "risk high, a search")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--format cast", "one session"),
        ("--format csv nobody", "no session"),
        ("--format csv --content", "--content"),
        ("--format sqlite", "-o"),
        ("--format csv -o missing/out.csv", "cannot write"),
        ("--format sqlite -o journal.db", "journal itself"),
    ],
)
def test_a_refused_export_is_not_journalled(cli, scratch_home, journalled, arguments, message):
    result = cli("export", *arguments.split(), cwd=scratch_home, check=False)
    assert (result.returncode, result.stdout, journalled()) == (2, "", [])
    assert message in result.stderr


def test_the_journals_files_are_never_a_target(journal_path, tmp_path):
    (tmp_path / "soft").symlink_to(journal_path)
    (tmp_path / "hard").hardlink_to(journal_path)
    (tmp_path / "live.db-wal").touch()
    names = [f"{journal_path}{suffix}" for suffix in ("", "-wal", "-shm", "-journal")]
    for name in (*names, places.signing_key(), *(tmp_path / name for name in ("soft", "hard", "live.db"))):
        with pytest.raises(InputError, match="will not write"), destination.stream(str(name), journal_path):
            pass


def test_a_failure_leaves_the_old_file_and_no_draft(journal_path, tmp_path):
    (target := tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), destination.stream(str(target), journal_path) as out:
        out.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_closed_pipe_ends_the_export_quietly(cli, journalled):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([cli.executable, "export", "--format", "ocsf"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr, len(journalled())) == (0, b"", 1)


def test_a_read_only_journal_is_exported_with_a_warning(journal_path, journalled, monkeypatch):
    warnings = []
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda path, mode: path != journal_path)  # file modes do not bind root
        release.announce(journal_path, "csv", Filters(), with_content=True, warn=warnings.append)
    assert warnings == [f"{journal_path} is read-only, so this export is not journalled."]
    assert journalled() == []


def test_the_record_of_a_bundle_says_whether_it_held_content(cli, journalled):
    facts, whole = (cli("export", "--format", "bundle", "plain", *flag).stdout for flag in ((), ("--content",)))
    assert len(facts) < len(whole)
    assert [each.with_content for each in journalled()] == [False, True]
