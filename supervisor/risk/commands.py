"""Rates a shell command by everything that it could run."""

import posixpath
from collections.abc import Iterator, Sequence

from supervisor.risk import programs
from supervisor.risk.files import MAX_PATH, is_secret, rate_path
from supervisor.risk.rating import READ_ONLY, UNKNOWN, Rating, combine
from supervisor.shell import Script, Simple, parse
from supervisor.shell.grammar import MAX_LENGTH
from supervisor.shell.options import operands
from supervisor.shell.wrappers import is_interpreter

_Known = dict[tuple[Simple, str], list[Rating]]

_BUDGET = 16 * MAX_LENGTH
_STREAMS = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr")
_DISKS = ("/dev/sd", "/dev/hd", "/dev/vd", "/dev/nvme", "/dev/disk", "/dev/mmcblk")


def rate_command(readings: Sequence[str], workspace: str | None, partial: bool = False) -> Rating:
    """The worst over the readings. What was not seen whole is never low."""
    ratings = {UNKNOWN} if partial else set()
    budget, known = _BUDGET, _Known()
    for reading in readings:
        if budget <= 0:
            ratings.add(UNKNOWN)
            break
        budget -= len(reading)
        ratings.update(_findings(parse(reading), workspace, known))
    return combine(list(ratings))


def _findings(script: Script, workspace: str | None, known: _Known) -> Iterator[Rating]:
    yield READ_ONLY if not script.obstacles and all(map(programs.only_reads, script.commands)) else UNKNOWN
    directory = ""
    for command in script.everywhere:
        key = command, directory
        if key not in known:  # the readings of a wrapped command share most of their parts
            known[key] = [*_program_findings(command), *_path_findings(command, directory, workspace)]
        yield from known[key]
        if command.program in ("cd", "pushd"):
            target = next(iter(operands(command.argv[1:])), "~")
            directory = _resolve(directory, target)[:MAX_PATH]
            yield rate_path(directory, workspace, only_read=True)
    if _runs_download(script) or _could_send_secret(script):
        yield Rating("high", ("exfiltration",))


def _program_findings(command: Simple) -> Iterator[Rating]:
    if programs.destroys(command) or any(path.startswith(_DISKS) for path in command.writes):
        yield Rating("high", ("destructive",))
    if programs.uploads(command):
        yield Rating("high", ("exfiltration",))
    if programs.takes_privilege(command):
        yield Rating("high", ("privilege",))


def _resolve(directory: str, path: str) -> str:
    return path if path.startswith(("~", "$")) else posixpath.join(directory, path)


def _path_findings(command: Simple, directory: str, workspace: str | None) -> Iterator[Rating]:
    only_reads = programs.only_reads(command)
    # After `cd`, a command acts there even if it names no path.
    implied = ["."] if directory and not only_reads else []
    for path in (*command.paths, *implied):
        if path not in _STREAMS:
            yield rate_path(_resolve(directory, path), workspace, only_read=only_reads and path not in command.writes)


def _runs_download(script: Script) -> bool:
    return any(command.program in programs.DOWNLOADERS for command in script.everywhere) and any(
        (is_interpreter(command.program) or command.program == "eval")
        and ((command.piped and "-m" not in command.argv) or "substitution" in script.obstacles)
        for command in script.everywhere
    )


def _could_send_secret(script: Script) -> bool:
    return any(command.program in programs.NETWORK_CLIENTS for command in script.everywhere) and any(
        command.argv in (("env",), ("printenv",)) or any(map(is_secret, command.paths)) for command in script.everywhere
    )
