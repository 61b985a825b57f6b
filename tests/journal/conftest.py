from collections.abc import Iterator
from pathlib import Path

import pytest

from journal.signing import Signer
from journal.store import Journal


@pytest.fixture
def signer() -> Signer:
    return Signer(bytes(range(32)))


@pytest.fixture
def journal(tmp_path: Path) -> Iterator[Journal]:
    with Journal.open(tmp_path / "journal.db", write=True) as opened:
        yield opened
