"""Output is cut into text and whole sequences, wherever a read ends."""

import pytest

from supervisor.terminal.tokens import MAX_SEQUENCE, Aligner, split

SEQUENCES = ["\x1b[1;2H", "\x1b[?25l", "\x1b[2 q", "\x1b[1\nA", "\x1b(0", "\x1b7", "\x1b]0;é\a", "\x1b]8;;x\x1b\\"]
SEQUENCES += [f"\x1b{kind}pay\r\nload\x1b\\" for kind in "PX^_"]
ENDLESS = [("]0;", "x", "\a"), ("P", "x", "\x1b\\"), ("_", "x", "\x1b\\"), ("[", "1;", "H"), ("(", "(", "B")]


@pytest.mark.parametrize("sequence", [*SEQUENCES, "\r\n", "\t"], ids=ascii)
def test_a_sequence_is_one_token(sequence):
    assert split(f"a{sequence}b") == ["a", sequence, "b"]


@pytest.mark.parametrize("sequence", SEQUENCES, ids=ascii)
def test_a_read_that_ends_inside_a_sequence_is_held(sequence):
    for cut in range(1, len(sequence)):
        aligner = Aligner()
        assert [aligner.align("a" + sequence[:cut]), aligner.align(sequence[cut:] + "b")] == ["a", sequence + "b"]


@pytest.mark.parametrize("sequence", SEQUENCES, ids=ascii)
def test_a_sequence_may_come_a_character_at_a_time(sequence):
    assert list(filter(None, map(Aligner().align, sequence))) == [sequence]


def test_cancel_ends_a_sequence():
    assert split("\x1b]0;title\x18shown")[-1] == "shown"


def test_eight_bit_controls_are_respelled():
    assert Aligner().align("\x9b2J\x9d0;x\x9c") == "\x1b[2J\x1b]0;x\x1b\\"


@pytest.mark.parametrize("read", [2, 4096])
@pytest.mark.parametrize(("start", "body", "end"), ENDLESS, ids=ascii)
def test_an_endless_sequence_is_held_up_to_a_limit(start, body, end, read):
    aligner = Aligner()
    assert aligner.align("\x1b" + start) == ""
    for _ in range(3 * MAX_SEQUENCE // read):
        assert aligner.align(body * read) == ""

    before, sequence, after = split(aligner.align(end + "after"))
    assert (before, after) == ("", "after")
    assert len(sequence) <= MAX_SEQUENCE + 8
