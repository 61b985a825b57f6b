"""Installed as a user would install it, the package needs nothing from the checkout."""

import os
import re
import socket
import subprocess
import sys
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest
from support.cli import Cli
from support.paths import CHECKOUT
from support.terminal import Terminal

pytestmark = pytest.mark.install

PYTHONS = os.environ.get("INSTALL_PYTHONS", "").split() or [sys.executable]


# Wider in scope than the scratch HOME, so that pip still finds the user's configuration and cache.
@pytest.fixture(scope="module", params=[(python, how) for python in PYTHONS for how in ("wheel", "git URL")], ids=str)
def installed(request, tmp_path_factory):
    """The wheel is built from the working tree; the git URL gives the last commit."""
    (python, how), folder = request.param, tmp_path_factory.mktemp("install")
    subprocess.run([python, "-m", "venv", folder / "venv"], check=True)
    pip = [folder / "venv/bin/python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
    source = f"git+{CHECKOUT.as_uri()}"
    if how == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT], cwd=folder, check=True)
        [source] = folder.glob("*.whl")
    subprocess.run([*pip, "install", source], cwd=folder, check=True)
    return Cli(folder / "venv/bin/agent-journal")


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)


def test_the_demo_and_its_pages(installed, tmp_path):
    installed("demo", "--directory", "kept")
    journal = tmp_path / "kept/journal.db"
    prompts = installed("prompts", "--json", "--journal", journal).json
    assert {"allowed", "denied"} <= {prompt["outcome"] for prompt in prompts}
    installed("replay", "--all", "--journal", journal)
    assert "git status" in installed("report", "--journal", journal).stdout

    with Terminal([installed.executable, "serve", "--port", "0", journal], columns=200) as terminal:
        terminal.wait_for("Open that address")
        address = re.search(r"(http://\S+)/\?token=\S+", terminal.text)
        browser = build_opener(HTTPCookieProcessor(), ProxyHandler({}))
        assert b"Needs attention" in browser.open(address[0]).read()
        assert b"git status" in browser.open(f"{address[1]}/journal/prompts/{prompts[0]['id']}").read()
        assert browser.open(f"{address[1]}/-/assets/journal.css").read()
        terminal.send("\x03")
        assert terminal.wait() == 0


def test_the_console_shows_a_waiting_prompt(installed):
    session = installed("run", "--detach", "--", "sh", "-c", "printf 'Launch it? [y/N] '; read _").stdout.strip()
    try:
        with Terminal([installed.executable, "console"]) as terminal:
            terminal.wait_for("Launch it?")
            terminal.send("q")
            assert terminal.wait() == 0
    finally:
        installed("stop", session)


@pytest.mark.parametrize(
    ("words", "extra"), [(["postgresql://{}/team"], "[postgres]"), (["--otlp", "http://{}"], "[otlp]")]
)
def test_a_missing_extra_is_named(installed, words, extra):
    installed("key")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        result = installed("ship", *(word.format(address) for word in words), check=False)
    assert (result.returncode, extra in result.stderr) == (2, True)
