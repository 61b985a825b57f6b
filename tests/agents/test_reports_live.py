"""Real agents with the hook installed: what they report is set beside what the screen showed."""

import time

import pytest
from agents.driving import AFTER_ALLOWED, AGENTS, ALLOWED, DENIED, DOWN, answer, launch, look_for, say
from support.paths import CHECKOUT, EXECUTABLE
from support.terminal import PATIENCE, Terminal

pytestmark = pytest.mark.agents

SETTINGS = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}


def hooked(name, cli, tmp_path, journal_path, *arguments):
    command, home = launch(name, tmp_path), tmp_path / "home"
    cli("hook", "install", name, "--settings", home / SETTINGS[name])
    rig = {"RIG_HOME": str(home), "RIG_SHARE": f"{CHECKOUT}:{journal_path.parent}"}
    run = [EXECUTABLE, "run", "--adapter", name, "--", *command, *arguments]
    return Terminal(run, cwd=tmp_path / "project", rows=40, env=rig)


def findings(cli):
    return [(call["request"], call["finding"], call["answer"]) for call in cli("coverage", "--json").json[::-1]]


def test_in_auto_mode_claude_codes_command_ran_with_no_prompt(cli, tmp_path, journal_path):
    with hooked("claude", cli, tmp_path, journal_path, "--permission-mode", "auto") as terminal:
        look_for(terminal, "auto mode on", 3 * PATIENCE)
        say(terminal, "go on")
        terminal.wait_for(AFTER_ALLOWED)
    assert (tmp_path / "project/allowed.txt").exists()
    assert findings(cli) == [(ALLOWED, "ran_without_prompt", None)]
    assert cli("coverage", "--json").json[0]["mode"] == "auto"
    assert len(cli("sessions", "--json").json) == 1


@pytest.mark.parametrize("name", SETTINGS)
def test_an_allowed_command_shows_once_and_a_denied_one_as_not_run(name, cli, tmp_path, journal_path):
    agent = AGENTS[name]
    with hooked(name, cli, tmp_path, journal_path) as terminal:
        if name == "codex":
            look_for(terminal, "Trust all and continue", 3 * PATIENCE)
            terminal.send(DOWN)
            time.sleep(0.5)
            terminal.send("\r")
        for command, key in ((ALLOWED, agent.allow), (DENIED, agent.deny)):
            look_for(terminal, agent.idle, 3 * PATIENCE)
            say(terminal, f"step {len(command)}")
            answer(terminal, agent, command, key)
            terminal.wait_for(AFTER_ALLOWED)
        look_for(terminal, agent.idle)
    expected = [(ALLOWED, "asked_and_allowed", "allowed"), (DENIED, "not_run", "denied")]
    assert findings(cli) == expected

    cli("import", tmp_path / "home")
    assert findings(cli) == expected
    assert len(cli("sessions", "--json").json) == 1
    cli("verify")
