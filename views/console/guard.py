"""Keeps a key that was meant for one card from answering the next."""

import math

SETTLE = 0.75  # seconds; longer than the usual wait before a held key repeats


class Guard:
    def __init__(self) -> None:
        self.settle = SETTLE
        self.since = -math.inf
        self._shown: tuple[str, int] | None = None

    def show(self, card: tuple[str, int] | None, now: float) -> bool:
        """Takes the shown card's id and revision, and returns whether they are new."""
        changed, self._shown = card != self._shown, card
        if changed:
            self.restart(now)
        return changed

    def restart(self, now: float) -> None:
        self.since = max(self.since, now)

    def is_ready(self, now: float) -> bool:
        return now - self.since >= self.settle

    def press(self, at: float) -> bool:
        """Whether a key pressed then counts. Every press restarts the wait, so a held key counts once at most."""
        ready = self.is_ready(at)
        self.restart(at)
        return ready
