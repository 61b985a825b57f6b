"""Installed as a user would install it, the package needs nothing from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.cli import Cli
from support.paths import CHECKOUT

pytestmark = pytest.mark.install


# Wider in scope than the scratch HOME, so that pip still finds the user's configuration and cache.
@pytest.fixture(scope="module", params=["wheel", "git URL"])
def installed(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Cli:
    """The wheel is built from the working tree; the git URL gives the last commit."""
    folder = tmp_path_factory.mktemp("install")
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    pip = [folder / "venv/bin/python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
    source: str | Path = f"git+{CHECKOUT.as_uri()}"
    if request.param == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT], cwd=folder, check=True)
        [source] = folder.glob("*.whl")
    subprocess.run([*pip, "install", source], cwd=folder, check=True)
    return Cli(folder / "venv/bin/agent-journal")


def test_the_demo_works_outside_the_checkout(installed, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    assert installed("demo", cwd=tmp_path).stdout

    installed("demo", "--directory", "kept", cwd=tmp_path)
    [journal] = (tmp_path / "kept").glob("*.db")
    prompts = installed("prompts", "--json", "--journal", journal, cwd=tmp_path).json
    assert {"allowed", "denied"} <= {prompt["outcome"] for prompt in prompts}
    installed("replay", "--all", "--journal", journal, cwd=tmp_path)
