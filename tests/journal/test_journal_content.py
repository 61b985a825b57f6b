import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import zstandard

from journal import content
from journal.content import pack_reads, unpack_reads
from journal.errors import InputError


def test_reads_come_back_exactly_in_many_threads_at_once():
    rng = random.Random(1)
    batches = [
        [(rng.random() * 10 ** rng.randint(-9, 9), "\x1b[0m\x00é😀" * rng.randint(0, 99)) for _ in range(size)]
        for size in range(100)
    ]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda reads: unpack_reads(pack_reads(reads)), batches)) == batches


def test_a_lone_surrogate_is_replaced_by_one_character():
    assert unpack_reads(pack_reads([(1.0, "a\ud83db")])) == [(1.0, "a\ufffdb")]


PACKED = pack_reads([(0.5, "hello")])


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"plain text",
        PACKED[:-1],
        PACKED + b"more",
        PACKED.replace(b"hello", b"jello"),
        zstandard.compress(b'{"not": "reads"}'),
        zstandard.compress(b'[[0.5, "\xff"]]'),
        zstandard.ZstdCompressor(write_content_size=False).compress(b"[]"),
    ],
)
def test_damaged_output_is_refused(data):
    with pytest.raises(InputError, match="damaged"):
        unpack_reads(data)


def test_the_size_limit_holds_both_ways(monkeypatch):
    reads = [(0.0, "x" * 2000)]
    packed = pack_reads(reads)
    monkeypatch.setattr(content, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="limit"):
        unpack_reads(packed)
    with pytest.raises(InputError, match="cannot hold"):
        pack_reads(reads)
