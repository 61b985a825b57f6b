"""CSV, JSON Lines and asciicast."""

import csv
import io
import re

import pytest
from support.casts import CORPUS, labels

from views.exports.spreadsheet import inert


def test_csv_has_a_row_for_each_prompt_and_no_formula(cli):
    text = cli("export", "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert [row["outcome"] for row in rows] == ["denied", *["allowed"] * 6, "withdrawn"]
    assert [row["lasting"] for row in rows[:3]] == ["false", "false", "true"]
    assert (rows[3]["command"], rows[3]["rule"], rows[3]["user"]) == ("'=cmd()|' /C calc'!A0", "'-rule", "'@mallory")
    assert rows[5]["command"] == "echo <U+001B>[2J<U+009B><U+202E>gpj.exe<U+000D><U+000A>@SUM(1);'+1"
    assert all(line.isprintable() for line in text.split("\r\n"))
    for separator in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if re.match(r"\s*[=+\-@]", cell)]


@pytest.mark.parametrize(
    ("text", "cell"),
    [(" =1", "' =1"), ("\t=1", "<U+0009>=1"), ("＝1", "'＝1"), ('a;"=1', "a;'\"=1"), ("a; b -c é", "a; b -c é")],
)
def test_a_cell_is_changed_only_as_far_as_needed(text, cell):
    assert inert(text) == cell


def test_json_lines_are_the_listings_in_order_with_exact_text(cli, hostile_requests):
    result = cli("export", "--format", "jsonl")
    assert re.fullmatch(r"[ -~\n]*", result.stdout)
    lines = result.json
    assert [line["seq"] for line in lines] == sorted(line["seq"] for line in lines)
    prompts = [line for line in lines if line["kind"] == "prompt"]
    assert prompts == [{"kind": "prompt", **prompt} for prompt in cli("prompts", "--json").json]
    assert [prompt["request"] for prompt in prompts[3:7]] == hostile_requests
    others = [line["kind"] for line in lines if line["kind"] != "prompt"]
    assert others == ["session", "session", "policy", "detector_fault", "stop", "export"]


def test_a_prompt_that_a_user_decided_comes_with_its_session(cli):
    lines = cli("export", "--format", "jsonl", "--user", "carol").json
    kinds = [line["kind"] for line in lines if line["kind"] in ("session", "prompt")]
    assert kinds == ["session", "prompt", "prompt", "prompt"]


def test_a_cast_marks_each_matching_prompt_in_order(cli):
    events = cli("export", "--format", "cast", "plain").json[1:]
    assert [at for at, _, _ in events] == sorted(at for at, _, _ in events)
    marks = [label for _, code, label in events if code == "m"]
    assert marks == ["denied: rm -rf plainword", "allowed: rm -rf plainword", "allowed: git status"]
    narrowed = cli("export", "--format", "cast", "--outcome", "denied").json[1:]
    assert narrowed == [event for event in events if event[1] != "m" or event[2].startswith("denied")]


def test_labels_and_titles_hold_nothing_that_a_terminal_acts_on(cli):
    header, *marks = cli("export", "--format", "cast", "last").json
    assert header["title"] == "<b>odd</b><U+001B>[31m"
    assert [label.isprintable() for _, _, label in marks] == [True] * 5
    assert marks[-1][2] == "withdrawn: (credential)"


def test_labels_hold_no_secret(cli):
    cast = next(c for c in CORPUS if c.parent.name == "claude" and labels(c)["secrets"] and labels(c)["prompts"])
    cli("import", "--adapter", "claude", cast)
    marks = [label for _, code, label in cli("export", "--format", "cast", "last").json[1:] if code == "m"]
    assert marks
    assert not [secret for secret in labels(cast)["secrets"] if secret[-12:] in "".join(marks)]
