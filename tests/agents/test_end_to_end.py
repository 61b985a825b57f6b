"""Real agents under `run`: what happened on disk is what the journal says."""

import os
import pwd

import pytest
from agents.driving import AGENTS, ALLOWED, DENIED, allow_one_and_deny_one, files_made
from support.paths import EXECUTABLE

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("name", AGENTS)
def test_a_person_allows_one_command_and_denies_one(name, cli, tmp_path):
    status = allow_one_and_deny_one(name, tmp_path, under=[EXECUTABLE, "run", "--adapter", name, "--"])

    assert status == 0
    assert files_made(tmp_path) == ["allowed.txt"]

    [session] = cli("sessions", "--json").json
    assert (session["adapter"], session["status"], session["exit_code"]) == (name, "exited", 0)

    prompts = sorted(cli("prompts", "--json").json, key=lambda prompt: prompt["at"])
    permissions = [prompt for prompt in prompts if prompt["type"] == "permission"]
    assert [(prompt["command"], prompt["outcome"]) for prompt in permissions] == [
        (ALLOWED, "allowed"),
        (DENIED, "denied"),
    ]
    user = pwd.getpwuid(os.getuid()).pw_name
    for prompt in prompts:
        assert prompt["session"] == session["id"]
        assert (prompt["decided_by"], prompt["actor"], prompt["delivery"]) == ("person", user, "delivered")

    cli("replay", "last")
    cli("verify")
