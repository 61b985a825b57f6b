"""Asks as Claude Code does until its terminal goes, and logs each key with the number of the question it met.

endless_agent.py LOG SEED
"""

import fcntl
import os
import random
import select
import sys
import tty
from contextlib import suppress
from itertools import count

from support.scripted_agent import RULE, ask, draw

COMMANDS = ("git show", "shred", "make", "make")


def log_keys(log, number, timeout):
    if select.select([0], [], [], timeout)[0]:
        if not (keys := os.read(0, 1024)):
            sys.exit()
        log.write(b"".join(b"%d %d\n" % (number, key) for key in keys))


def main(path, seed):
    chance = random.Random(seed)
    with open(path, "ab", buffering=0) as log, suppress(OSError):
        fcntl.flock(log, fcntl.LOCK_EX)  # so that a reader can wait for the last key
        tty.setraw(0)
        for number in count(1):
            os.write(1, b"some output\r\n" * chance.randrange(300))
            ask(f"{chance.choice(COMMANDS)} step{number}")
            log_keys(log, number, None)
            draw(RULE, "❯ ", RULE)
            log_keys(log, number, 0.08)


if __name__ == "__main__":
    main(*sys.argv[1:])
