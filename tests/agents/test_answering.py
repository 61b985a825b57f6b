"""Each adapter's keys on the live agent, judged by their effect on disk."""

import re
import time

import pytest
from agents.driving import AFTER_ALLOWED, AGENTS, ALLOWED, DENIED, DOWN, files_made, launch, look_for, say
from support.paths import EXECUTABLE
from support.terminal import PATIENCE, Terminal

pytestmark = pytest.mark.agents

RULES = f"""
[[policy.rules]]
name = "yes"
action = "allow"
commands = ["{ALLOWED}"]

[[policy.rules]]
name = "no"
action = "deny"
commands = ["{DENIED}"]
"""
# Leaves the dialog in a state in which a plain Enter, or a plain y, would do the wrong thing.
MEDDLING = {"aider": "n", "interpreter": "n", "opencode": "\x1b[C"}


def until(cli, condition, timeout=PATIENCE):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, cli("screen", "last").stdout + cli("prompts").stdout
        time.sleep(0.3)
    return result


@pytest.mark.parametrize("name", AGENTS)
def test_with_nobody_present_the_policy_runs_one_command_and_not_the_other(name, cli, tmp_path, monkeypatch):
    agent, command = AGENTS[name], launch(name, tmp_path)
    (config := tmp_path / "config.toml").write_text(RULES)
    monkeypatch.chdir(tmp_path / "project")

    def shows(pattern):
        until(cli, lambda: re.search(pattern, cli("screen", "last").stdout.rstrip(), re.MULTILINE), 3 * PATIENCE)

    def answered():
        return [
            (p["command"], p["outcome"], p["rule"])
            for p in cli("prompts", "--json").json
            if p["delivery"] == "delivered"
        ]

    cli("run", "--detach", "--config", config, "--adapter", name, "--", *command)
    try:
        shows(agent.idle)
        cli("send", "last", "first step")
        until(cli, lambda: files_made(tmp_path))
        if agent.reports_back:
            shows(AFTER_ALLOWED)
        shows(agent.idle)
        cli("send", "last", "second step")
        until(cli, lambda: len(answered()) == 2)
        shows(agent.idle)
    finally:
        cli("stop", "last", "--grace", "2")

    assert files_made(tmp_path) == ["allowed.txt"]
    assert answered() == [(ALLOWED, "allowed", "yes"), (DENIED, "denied", "no")]
    assert {prompt["decided_by"] for prompt in cli("prompts", "--json").json} == {"policy"}
    cli("replay", "last")
    cli("verify")


@pytest.mark.parametrize("name", AGENTS)
def test_allow_and_deny_work_from_a_moved_highlight_or_a_begun_answer(name, cli, tmp_path):
    agent, command = AGENTS[name], launch(name, tmp_path)
    with Terminal(
        [EXECUTABLE, "run", "--adapter", name, "--", *command], cwd=tmp_path / "project", rows=40
    ) as terminal:
        for answer in ("allow", "deny"):
            look_for(terminal, agent.idle, 3 * PATIENCE)
            say(terminal, f"step to {answer}")
            [prompt] = until(cli, lambda: cli("pending", "--json").json)
            time.sleep(0.7)
            terminal.send(MEDDLING.get(name, DOWN))
            time.sleep(0.7)
            cli("decide", prompt["id"], answer)
            if agent.reports_back:
                terminal.wait_for(AFTER_ALLOWED)
        look_for(terminal, agent.idle)

    assert files_made(tmp_path) == ["allowed.txt"]
    # Had the first answer been a lasting one, some agents would not have asked again.
    assert [(p["outcome"], p["lasting"]) for p in cli("prompts", "--json").json] == [
        ("allowed", False),
        ("denied", False),
    ]
    cli("replay", "last")
