import pytest

ALLOW_ALL = '[[policy.rules]]\nname = "ours"\naction = "allow"\nagents = ["kernel"]'


@pytest.fixture
def allowing(tmp_path, monkeypatch):
    """A policy that allows whatever a policy may."""
    (config := tmp_path / "config.toml").write_text(ALLOW_ALL)
    monkeypatch.setenv("AGENT_JOURNAL_CONFIG", str(config))
