"""The tests' own terminal: if it were wrong, tests that rest on it could pass for no reason."""

import signal
import sys
import termios

import pytest
from support.stock_screen import StockScreen
from support.terminal import Terminal


def test_keys_size_and_exit_status_pass():
    with Terminal(["sh", "-c", "stty size; read word; stty size </dev/tty; exit $word"], columns=90) as terminal:
        terminal.wait_for("30 90")
        terminal.resize(70, 20)
        terminal.send("7\r")
        assert terminal.wait() == 7
        assert terminal.raw == b"30 90\r\n7\r\n20 70\r\n"


def test_the_cursor_position_is_reported():
    program = "import os, tty; tty.setraw(0); os.write(1, b'ab\\x1b[6n'); print(os.read(0, 99))"
    with Terminal([sys.executable, "-c", program]) as terminal:
        terminal.wait()
        assert terminal.text == r"abb'\x1b[1;3R'"


def test_modes_left_behind_are_seen():
    with Terminal(["stty", "-echo"]) as terminal:
        terminal.wait()
        assert terminal.initial_attributes[3] ^ terminal.attributes[3] == termios.ECHO


def test_a_vain_wait_shows_the_screen():
    with Terminal(["echo", "something else"]) as terminal, pytest.raises(AssertionError, match="something else"):
        terminal.wait_for("this")


def test_closing_hangs_up():
    with Terminal(["sleep", "600"]) as terminal:
        assert terminal.process.poll() is None
    assert terminal.process.returncode == -signal.SIGHUP


def test_sequences_that_pyte_mishandles_are_dropped_however_they_are_cut():
    screen = StockScreen(20, 2, print)
    for byte in "a\x1b[>4;?m\x1b[?6nb\x1bP+q54\x1b\\\x1b[<uc\ufe0fd\x1b[4:3m\x1b[?2026$pe".encode():
        screen.feed(bytes([byte]))
    assert screen.text == "abcde"
