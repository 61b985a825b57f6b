"""What a reviewer gets from the archive: views, `verify`, and a file for `serve`."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.paths import CHECKOUT, FORMAT_1

from journal import records
from journal.records import Entry
from supervisor.opening import open_to_write
from supervisor.recorder import utc

pytestmark = pytest.mark.postgres

SAME_IN_BOTH = {
    "risk": "SELECT risk, reasons, sum(prompts), sum(allowed), sum(denied) FROM risk GROUP BY 1, 2",
    "tool_calls": "SELECT server, tool, sum(calls), sum(allowed), sum(only_reported) FROM tool_calls GROUP BY 1, 2",
    "oversight": "SELECT decided_by, decider, sum(decisions), sum(subsecond_approvals) FROM oversight GROUP BY 1, 2",
    "lasting_grants": "SELECT prompt, actor, request, chosen FROM lasting_grants",
    "denied_then_allowed": "SELECT denied, allowed, denied_by, allowed_by, request FROM denied_then_allowed",
    "gaps": "SELECT gap, session, prompt, detail FROM gaps",
    "coverage": "SELECT call, finding, request, reported_by FROM coverage",
    "policies": "SELECT digest, text, sum(sessions) FROM policies GROUP BY 1, 2",
}


@pytest.mark.parametrize("encoding", ["UTF8", "SQL_ASCII"])
def test_the_views_say_what_the_journals_own_do_for_every_kind_of_record(make_team, cli, encoding):
    team = make_team(encoding)
    alice = team.laptop("alice")
    shutil.copy(FORMAT_1 / "journal.db", alice.path)
    alice.ship("--content")
    for view, sql in SAME_IN_BOTH.items():
        assert set(team.sql(sql, team.reviewer)) == set(alice.sql(sql)) != set(), view
    cli("verify", team.reviewer)
    blocks = re.findall(r"```sql\n(.*?)```", (CHECKOUT / "docs/team.md").read_text(), re.DOTALL)
    [queries] = [block for block in blocks if "FROM prompts" in block]
    team.sql(queries, team.reviewer)


def test_text_that_jsonb_cannot_hold_is_kept_exactly(team, alice, cli):
    with open_to_write(alice.path) as journal:
        start = records.SessionStarted(
            session="odd", time=utc(0), name="a\0b \\u0000 '; 日本", adapter="x", columns=1, rows=1
        )
        journal.append([Entry(start, b"\xff\0")])
    alice.ship("--content")
    assert team.sql("SELECT name FROM sessions WHERE id = 'odd'") == [("a\x1ab \\u0000 '; 日本",)]
    cli("verify", team.reviewer)


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ("UPDATE records SET body = replace(body, 'allowed', 'denied')", "are not as signed"),
        ("DELETE FROM records WHERE seq = 6", "record 6 is missing"),
        ("DELETE FROM records WHERE seq = 13", "where 13 were received"),
        ("UPDATE records SET session = 'other' WHERE seq = 6", "filed under another"),
        ("DELETE FROM checkpoints", "no checkpoint covers"),
        ("UPDATE journals SET key = 'another'", "not signed by the pinned key"),
        ("UPDATE content SET data = 'ls' WHERE seq = 3", "record 3 was altered"),
        ("""UPDATE content SET fields = '{"command": "ls"}' WHERE seq = 5""", "record 5 was altered"),
        ("DELETE FROM content WHERE seq = 3", "missing, with no erasure"),
        ("UPDATE _prompts SET outcome = 'denied'", "view prompts disagrees"),
        ("DELETE FROM _sessions", "view sessions lacks"),
    ],
)
def test_verify_finds_what_the_owner_of_the_archive_changed(team, alice, cli, tmp_path, change, finding):
    alice.ship("--content")
    team.sql(change)
    checked = cli("verify", team.reviewer, check=False)
    assert (checked.returncode, finding in checked.stdout) == (1, True), checked.stdout
    if "_sessions" not in change:
        assert (
            "nothing was pulled" in cli("archive", "pull", team.reviewer, "-o", tmp_path / "t.db", check=False).stderr
        )
        assert not (tmp_path / "t.db").exists()


def test_a_period_of_the_team_becomes_one_journal(team, alice, cli, tmp_path):
    bob, carol = team.laptop("bob"), team.laptop("carol")
    alice.work("old", days_ago=30)
    alice.work("erased")
    alice.run("erase", "erased", "--yes")
    bob.work("a1", prompts=3)  # the ids of one of Alice's sessions, and of its prompts
    shutil.copy(FORMAT_1 / "journal.db", carol.path)
    alice.ship("--content"), bob.ship(), carol.ship("--content")
    copy = tmp_path / "team.db"

    def on_copy(*words):
        return cli(*words, "--journal", copy, check=False)

    pull = "archive", "pull", team.reviewer, "-o", copy
    assert (
        cli(*pull, "--since", "7d", "--user", "alice", "--user", "bob").stdout == "Pulled 3 sessions of 2 journals.\n"
    )
    assert on_copy("verify").returncode == 0
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("SELECT host, prompts, content FROM sessions ORDER BY seq").fetchall() == [
            ("alice-laptop", 2, "masked"),
            ("alice-laptop", 2, "erased"),
            ("bob-laptop", 3, "none"),
        ]
        assert db.execute("SELECT user, count(*), count(command) FROM prompts GROUP BY 1").fetchall() == [
            ("alice", 4, 2),
            ("bob", 3, 0),
        ]
        assert db.execute("SELECT journal, seq_there FROM origins ORDER BY seq DESC").fetchone() == (bob.id, 16)
    assert "private-a1" in on_copy("screen", "a1").stdout
    assert "sealed copy" in on_copy("ship", alice.url).stderr

    cli(*pull)
    assert on_copy("verify").returncode == 0
    renumbered = {"seq": None, "last_seq": None}
    theirs = [prompt | renumbered for prompt in carol.run("prompts", "--json").json]
    pulled = {prompt["id"]: prompt | renumbered for prompt in on_copy("prompts", "--json").json}
    assert [pulled[prompt["id"]] for prompt in theirs] == theirs != []


def test_a_session_that_is_still_running_is_not_taken_for_interrupted(team, alice, cli, tmp_path):
    session = cli("run", "--detach", "--journal", alice.path, "--", "sleep", "60").stdout.strip()
    try:
        alice.ship()
    finally:
        alice.run("stop", session)
    cli("archive", "pull", team.reviewer, "-o", tmp_path / "team.db")
    assert [s["status"] for s in cli("sessions", "--json", "--journal", tmp_path / "team.db").json] == [
        "exited",
        "running",
    ]
