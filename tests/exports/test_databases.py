"""The sealed copy and the filtered extract."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from datasette.app import Datasette


@pytest.fixture
def copy(tmp_path):
    yield tmp_path / "copy.db"
    tmp_path.chmod(0o700)


def make_read_only(copy):
    copy.chmod(0o400)
    copy.parent.chmod(0o500)


def rows(path, sql):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        return db.execute(sql).fetchall()


def datasette_pages(path, *names):
    async def fetch():
        client = Datasette([str(path)]).client
        return [await client.get(f"/copy/{name}") for name in names]

    pages = asyncio.run(fetch())
    assert [page.status_code for page in pages] == [200] * len(names)
    return [page.text for page in pages]


def test_a_sealed_copy_verifies_and_opens_from_a_read_only_folder(cli, copy, hostile_requests):
    cli("export", "--format", "sqlite", "-o", copy)
    assert copy.read_bytes()[18:20] == b"\x01\x01"  # not WAL
    assert copy.stat().st_mode & 0o777 == 0o600
    make_read_only(copy)
    (verdict,) = cli("verify", "--json", "--journal", copy, "--key", cli("key").stdout.strip()).json
    assert verdict["sealed"] == verdict["records"] > 0
    assert rows(copy, "SELECT detail FROM events WHERE kind = 'export'") == [("sqlite of everything, with content",)]
    assert [row[0] for row in rows(copy, "SELECT request FROM prompts ORDER BY seq")][3:7] == hostile_requests
    prompts = datasette_pages(copy, "prompts", "risk")[0]
    assert "&lt;script&gt;alert(1)" in prompts
    assert list(copy.parent.iterdir()) == [copy]


def test_exporting_from_a_sealed_copy_warns_and_leaves_it_as_it_was(cli, copy):
    cli("export", "--format", "sqlite", "-o", copy)
    before = copy.read_bytes()
    result = cli("export", "--format", "csv", "--journal", copy)
    assert "not journalled" in result.stderr
    assert "plainword" in result.stdout
    assert copy.read_bytes() == before


def test_an_extract_holds_no_byte_of_other_sessions(cli, copy, journal_path):
    ((other,),) = rows(journal_path, "SELECT id FROM sessions WHERE name = 'plain'")
    cli("export", "--format", "csv", "plain")
    assert "cannot be verified" in cli("export", "--format", "sqlite", "last", "-o", copy).stderr
    assert not [word for word in (other, "plainword", "claude") if word.encode() in copy.read_bytes()]
    assert rows(copy, "SELECT sum(prompts) FROM risk") == rows(copy, "SELECT count(*) FROM prompts") == [(5,)]
    make_read_only(copy)
    policies = datasette_pages(copy, "policies", "sessions", "prompts", "tool_calls", "gaps", "about_this_copy")[0]
    assert "policyword" in policies


def test_an_extract_does_not_name_a_session_that_another_filter_left_out(cli, copy):
    cli("export", "--format", "sqlite", "plain", "last", "--since", "2021-01-01", "-o", copy)
    assert rows(copy, "SELECT name FROM sessions") == [("plain",)]
    assert b"0dd00dd0" not in copy.read_bytes()


def test_an_extract_of_a_period_drops_the_exports_that_name_other_sessions(cli, copy):
    cli("export", "--format", "csv", "last")
    cli("export", "--format", "sqlite", "--since", "2021-01-01", "-o", copy)
    assert rows(copy, "SELECT name FROM sessions") == [("plain",)]
    assert not [word for word in (b"0dd00dd0", b"policyword", b"mallory") if word in copy.read_bytes()]
