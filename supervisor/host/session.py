"""Supervises one program from start to end."""

import os
import pwd
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from journal.errors import StorageError
from journal.records import AgentVersion, SessionEnded, SessionStarted
from journal.signing import Signer
from supervisor import places
from supervisor.adapters import Product
from supervisor.adapters.registry import find_adapter
from supervisor.config import Config
from supervisor.host.loop import Host
from supervisor.host.process import Agent, CannotStart, locate
from supervisor.host.terminal import Terminal
from supervisor.host.writer import Writer
from supervisor.liveness import HostLock
from supervisor.opening import open_to_write
from supervisor.pipeline import Launch, Pipeline, versions
from supervisor.probe import Probe
from supervisor.recorder import Recorder, new_id, storable
from supervisor.terminal.secrets import Secrets, environment_secrets

_OUTPUT_DELAY = 0.5  # leaves half of a second for the commit
_LAST_COMMIT = 15.0
_LAST_PROBE = 0.5


def user_name(uid: int) -> str:
    """From the kernel's uid, since anyone can set USER."""
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid {uid}"


class _VersionCheck:
    def __init__(self, program: str, product: Product, pipeline: Pipeline, clock: Callable[[], float]) -> None:
        self.probe = Probe(program, product)
        self._product, self._pipeline, self._clock = product, pipeline, clock
        self._recorded = False

    def record(self) -> str | None:
        """Journals the version, once. Returns a warning if it is known to be one that was never checked."""
        version, product = self.probe.finish(_LAST_PROBE), self._product
        verified = version in product.verified
        if not self._recorded:
            self._recorded = True
            self._pipeline.catch_up(now := self._clock())
            self._pipeline.recorder.record(AgentVersion(at=now, version=version, verified=verified))
        if verified or not version:
            return None
        return f"{product.executable} {version} is not a verified version, so prompts may have been missed"


def supervise(argv: Sequence[str], journal_path: Path, config: Config, name: str | None, adapter_id: str | None) -> int:
    """Returns the program's exit status. Nothing is started unless its start could be journalled."""
    adapter, program, terminal = find_adapter(adapter_id, argv[0]), locate(argv[0]), Terminal()
    signer, journal = Signer.load(places.signing_key()), open_to_write(journal_path)
    user, size = user_name(os.getuid()), terminal.size()
    start = SessionStarted(
        session=new_id(),
        name=name and storable(name),
        user=user,
        host=storable(os.uname().nodename),
        directory=storable(os.getcwd()),
        program=storable(program),
        adapter=adapter.id,
        versions=versions(adapter),
        columns=size[0],
        rows=size[1],
        content_mode=config.content,
    )
    environment = {"TERM": "xterm-256color", **os.environ, "AGENT_JOURNAL_SESSION": start.session}
    began = time.monotonic()

    def clock() -> float:
        return round(time.monotonic() - began, 6)

    writer = Writer(journal, signer, clock)
    recorder = Recorder(start, writer.submit, lambda at: time.time() - (clock() - at), _OUTPUT_DELAY)
    secrets = Secrets(map(storable, environment_secrets(environment)), config.secrets.patterns)
    pipeline = Pipeline(recorder, adapter, Launch([storable(word) for word in argv], config.patterns), secrets)
    lock = HostLock(journal.path, start.session)
    try:
        writer.start()
        try:
            agent = Agent(argv, environment, size, terminal.attributes, terminal.rescue())
        except CannotStart as error:
            pipeline.end(SessionEnded(at=clock(), status="exited", exit_code=error.status))
            writer.close(_LAST_COMMIT)
            raise
        writer.run_in_background()
        host = Host(agent, terminal, pipeline, writer, clock, user)
        version = adapter.product and _VersionCheck(program, adapter.product, pipeline, clock)
        if version:
            host.when_readable(version.probe.done, version.record)
        status = host.run()
        if version and (warning := version.record()):
            print(f"agent-journal: {warning}", file=sys.stderr)
        pipeline.end(SessionEnded(at=clock(), status="exited", exit_code=status))
        agent.close()
        if problem := writer.close(_LAST_COMMIT):
            raise StorageError(problem)
        return status
    finally:
        lock.release()
