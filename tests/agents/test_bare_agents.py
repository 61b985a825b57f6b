"""The agents without agent-journal. A failure here is the rig's or the agent's, not the product's."""

import pytest
from agents.driving import AGENTS, allow_one_and_deny_one, files_made

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("name", AGENTS)
def test_only_the_allowed_command_runs(name, tmp_path):
    assert allow_one_and_deny_one(name, tmp_path) == 0
    assert files_made(tmp_path) == ["allowed.txt"]
