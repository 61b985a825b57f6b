"""A real server and a real browser."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support.paths import EXECUTABLE


@contextmanager
def serving(*journals: Path) -> Iterator[str]:
    with subprocess.Popen([EXECUTABLE, "serve", "--port", "0", *journals], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@contextmanager
def chromium_page(width: int = 1280, height: int = 800) -> Iterator:
    from playwright.sync_api import sync_playwright

    executable = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert executable, "install Chromium, or name it in CHROMIUM"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=executable) as browser:
        yield browser.new_page(viewport={"width": width, "height": height})
