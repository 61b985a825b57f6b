from collections.abc import Iterator
from pathlib import Path

import pytest
from console.harness import Hosts
from support.cli import Cli


@pytest.fixture
def hosts(cli: Cli, journal_path: Path, tmp_path: Path) -> Iterator[Hosts]:
    hosts = Hosts(cli, journal_path, tmp_path)
    yield hosts
    hosts.stop_all()
