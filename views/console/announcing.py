"""Tells the person, once, that a prompt has started waiting."""

import os
import subprocess
from collections.abc import Callable

from supervisor.config import ConsoleSettings
from views.console.background import in_background
from views.console.watching import Waiting
from views.console.wording import name_of

_PATIENCE = 30.0


class Announcer:
    """Called on the feeds' threads, so that the command runs even while the person is attached to an agent."""

    def __init__(self, settings: ConsoleSettings, ring: Callable[[], object], report: Callable[[str], object]) -> None:
        self._settings, self._ring, self._report = settings, ring, report
        self._latest: dict[str, str] = {}

    def announce(self, waiting: Waiting) -> None:
        if self._latest.get(waiting.session.id) == waiting.card.id:
            return
        self._latest[waiting.session.id] = waiting.card.id
        if self._settings.bell:
            self._ring()
        if self._settings.notify:
            in_background(lambda: self._notify(waiting))

    def _notify(self, waiting: Waiting) -> None:
        try:
            status = subprocess.run(
                self._settings.notify,
                env={**os.environ, **_facts(waiting)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                timeout=_PATIENCE,
            ).returncode
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            self._report(f"The notify command failed: {error}")
        else:
            if status:
                self._report(f"The notify command exited with {status}")


def _facts(waiting: Waiting) -> dict[str, str]:
    """Nothing that the agent wrote."""
    session, card = waiting.session, waiting.card
    facts = {
        "ID": card.id,
        "SESSION": session.id,
        "NAME": name_of(session),
        "AGENT": session.adapter,
        "TYPE": card.type,
        "SUBJECT": card.subject,
        "RISK": card.risk,
    }
    return {f"AGENT_JOURNAL_PROMPT_{name}": value for name, value in facts.items()}
