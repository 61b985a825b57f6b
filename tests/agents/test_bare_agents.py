"""The agents without agent-journal. A failure here is the rig's or the agent's, not the product's."""

import pytest
from agents.driving import AGENTS, allow_one_and_deny_one

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("name", AGENTS)
def test_only_the_allowed_command_runs(name, tmp_path):
    assert allow_one_and_deny_one(name, tmp_path) == 0
    assert [path.name for path in (tmp_path / "project").glob("*.txt")] == ["allowed.txt"]
