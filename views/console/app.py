import os
from pathlib import Path
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType

from supervisor.config import Config
from views.console.announcing import Announcer
from views.console.background import in_background
from views.console.help import Help
from views.console.history import History
from views.console.launching import start_missing
from views.console.live import Live, Problem
from views.console.watching import Watcher


class Console(App[None]):
    TITLE = "agent-journal console"
    CSS_PATH = "console.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark", "help"), Binding("q,ctrl+c", "quit")]

    def __init__(self, journal_path: Path, config: Config, config_path: Path | None = None) -> None:
        super().__init__()
        # Hosts keep their locks beside the real file.
        self._journal_path = Path(os.path.realpath(journal_path))
        self._agents, self._config_path = config.agents, config_path
        announcer = Announcer(config.console, lambda: self.call_later(self.bell), self._report)
        self.watcher = Watcher(self._journal_path, announcer.announce)
        self.live = Live(self._journal_path, self.watcher)

    async def on_mount(self) -> None:
        await self.push_screen(self.live)
        self.watcher.start()
        in_background(self._start_agents)

    def on_unmount(self) -> None:
        self.watcher.close()

    def _start_agents(self) -> None:
        for failure in start_missing(self._agents, self._journal_path, self._config_path):
            self._report(failure)

    def _report(self, problem: str) -> None:
        self.live.post_message(Problem(problem))

    def action_help(self) -> None:
        self.push_screen(Help())

    def action_history(self) -> None:
        self.push_screen(History(self._journal_path))
