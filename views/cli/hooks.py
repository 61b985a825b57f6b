"""The `hook` commands."""

import shutil
import sys
from pathlib import Path

import click

from journal.errors import InputError
from supervisor import places
from supervisor.config import load_config
from supervisor.reports.hook import AGENTS, receive
from supervisor.reports.settings import set_hook, settings_path
from views.cli import options, output

_RECEIVER_HELP = """The hook that {agent} runs, once it is installed.

Journals the payload on standard input. Prints nothing, and always exits 0.
"""
_agents = click.argument("agents", nargs=-1, type=click.Choice(AGENTS))
_settings = click.option(
    "--settings",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Edit this file, such as a project's, instead of the user's own. Name one agent.",
)


@click.group()
def hook() -> None:
    """Journal the tool calls that Claude Code and Codex report.

    These include the calls that ask nothing. Start with `hook install`, and see them with `coverage`.
    """


def _add_receiver(agent: str) -> None:
    @hook.command(agent, help=_RECEIVER_HELP.format(agent=agent))
    @options.journal_and_config
    def command(journal_path: Path, config_path: Path | None) -> None:
        receive(agent, str(journal_path), str(config_path) if config_path else None)


for _agent in AGENTS:
    _add_receiver(_agent)


def _chosen(agents: list[str], settings: Path | None) -> list[tuple[str, Path]]:
    if settings and len(agents) != 1:
        raise click.UsageError("with --settings, name one agent")
    found = agents or [agent for agent in AGENTS if settings_path(agent).parent.is_dir()]
    if not found:
        raise InputError(f"found no agent's settings; name one: {' or '.join(AGENTS)}")
    return [(agent, settings or settings_path(agent)) for agent in found]


@hook.command()
@_agents
@_settings
@options.journal_and_config
def install(agents: list[str], settings: Path | None, journal_path: Path, config_path: Path | None) -> None:
    """Add the hook to agents' settings.

    With no agent named, to those that have a settings folder. Their other settings are kept.
    """
    load_config(config_path)
    program = shutil.which("agent-journal", path=str(Path(sys.executable).parent)) or sys.argv[0]
    # An agent in an editor does not have this shell's environment.
    given = ["--journal", str(journal_path.absolute())] * (journal_path != places.default_journal())
    given += ["--config", str(config_path.absolute())] if config_path else []
    for agent, path in _chosen(agents, settings):
        changed = set_hook(agent, path, [str(Path(program).absolute()), "hook", agent, *given])
        output.say(f"{path}: the hook {'is now' if changed else 'was already'} installed.")
        if changed and agent == "codex":
            output.say("Codex runs it only once you have trusted it, which it asks at its next start.")


@hook.command()
@_agents
@_settings
@options.journal
def uninstall(agents: list[str], settings: Path | None, journal_path: Path) -> None:
    """Take the hook out of agents' settings.

    With no agent named, out of those that have a settings folder. Their other settings are kept.
    """
    for agent, path in _chosen(agents, settings):
        output.say(f"{path}: the hook {'was removed' if set_hook(agent, path, None) else 'was not installed'}.")
