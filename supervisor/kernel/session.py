"""An in-process agent's session: opened, resumed after a crash, and closed however its body ends."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import NamedTuple, Self

import msgspec

from journal import records
from journal.errors import InputError, JournalError
from journal.records import Entry, Label
from journal.signing import Signer
from supervisor import __version__, liveness, places, state, tables
from supervisor.config import Config, load_config
from supervisor.control.protocol import Card
from supervisor.kernel import events as kinds
from supervisor.kernel.approval import Approvals
from supervisor.kernel.budget import Budget
from supervisor.kernel.control import Control
from supervisor.kernel.events import Event, History, checked, has_mask, stored_events
from supervisor.kernel.log import Log
from supervisor.opening import find_session, open_to_write
from supervisor.recorder import new_id, storable
from supervisor.terminal import masker

PathLike = str | os.PathLike[str]
_OWN_KINDS = (kinds.REQUEST, kinds.RESPONSE, kinds.FAILED, kinds.CALL, kinds.RESULT, kinds.DEVICE, kinds.PLAN)


class OverBudget(JournalError):
    """The parent's balance does not cover the child's, so there is no child."""


class Resumed(NamedTuple):
    masked: tuple[Event, ...]  # these now hold masks where they held secrets
    in_flight: tuple[Event, ...]  # tool calls with no result: they may or may not have run


def _say_waiting(session: "Session", card: Card) -> None:
    logging.getLogger("agent-journal").warning("Waiting for: agent-journal decide %s allow|deny", card.id[:8])


OnWait = Callable[["Session", Card], object]


class Session:
    """Make one with `open_session`, `resume_session` or `Session.child`, and use it in a `with` block."""

    def __init__(self, log: Log, start: records.SessionStarted, on_wait: OnWait, asked: int = 0) -> None:
        self.id = log.session
        self.budget = Budget(log.journal, self.id)
        self.cancelled = threading.Event()
        self.resumed: Resumed | None = None
        self._log, self._start, self._on_wait = log, start, on_wait
        self._approvals = Approvals(log, start, asked, lambda card: on_wait(self, card))
        self._family = {self.id: log}
        self._saw_masks = False
        self._cleanup = ExitStack()

    @property
    def journal(self) -> Path:
        return self._log.journal.path

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        try:
            self.close(error)
        except JournalError as failure:
            if error is None:
                raise
            error.add_note(f"The session's close could not be journalled either: {failure}")

    def say(self, text: str, **labels: Label) -> None:
        """Add a message from the user."""
        self.append(kinds.USER, {"content": text}, labels=labels)

    def append(
        self, kind: str, data: object = None, *, beat: str | None = None, labels: Mapping[str, Label] = {}
    ) -> None:
        """Add an event of your own. `data` is content; labels are facts, which cannot be erased."""
        event = checked(kind, beat, labels, {} if data is None else data)
        if kind in _OWN_KINDS or kind.startswith(("budget_", "session_")):
            raise ValueError(f"only the kernel writes {kind} events")
        if kind == kinds.USER and not isinstance(event.data.get("content"), str):
            raise ValueError(f"a {kind} event's data has the text as its content")
        self._log.add(event)

    def events(self) -> History:
        return History.make(self._log.events, lambda other: self._events_of(other, masked=False))

    def watch(self, watcher: Callable[[Event], object]) -> None:
        """Have it called with the masked copy of each further event, once that is durable."""
        self._log.watchers.append(watcher)

    def is_waiting(self, prompt: str) -> bool:
        """False once it has been answered, from anywhere, or withdrawn."""
        return self._approvals.is_waiting(prompt)

    def answer(self, prompt: str, allow: bool) -> None:
        """Pass on the decision of the person at this process's own terminal or window."""
        self._approvals.answer(prompt, allow, places.user_name(os.getuid()), "terminal")

    def child(self, budget: int, *, name: str | None = None) -> "Session":
        """The amount leaves this session in the transaction that opens the child. Raises OverBudget."""
        child = _open(self.journal, self._log.config, name, budget, None, self.id, self._on_wait)
        self._family[child.id] = child._log
        child._family = self._family
        return child

    def close(self, error: BaseException | None = None) -> None:
        log = self._log
        with self._cleanup, log.lock:
            if log.closed:
                return
            self.cancelled.set()
            try:
                with log.journal.transaction():
                    children = tables.select(
                        log.journal.db, state.Session, "WHERE parent = ? AND status = 'running'", self.id
                    )
                    end = records.SessionEnded(
                        status="exited", exit_code=int(error is not None), open_children=tuple(c.id for c in children)
                    )
                    detail = error and log.mask({"error": storable(f"{type(error).__name__}: {error}")})
                    log.write(Entry(end, msgspec.json.encode(detail) if detail else None))
            finally:
                log.closed = True
            log.journal.seal(Signer.load(places.signing_key()))

    def _masked_events(self, count: int) -> History:
        return History.make(self._log.masked_events[:count], lambda other: self._events_of(other, masked=True))

    def _events_of(self, session: str, masked: bool) -> Iterable[Event]:
        if log := self._family.get(session):
            return tuple(log.masked_events if masked else log.events)
        stored = stored_events(self._log.journal, session)
        self._saw_masks |= has_mask(stored)
        return stored

    def _go_live(self, cleanup: ExitStack, lock: liveness.HostLock) -> None:
        control = Control(self._log, self._approvals, self.cancelled)
        cleanup.callback(control.close)
        lock.publish(control.address)
        self._cleanup = cleanup.pop_all()


def open_session(
    name: str | None = None,
    *,
    budget: int | None = None,
    tag: str | None = None,
    parent: str | None = None,
    journal: PathLike | None = None,
    config: PathLike | None = None,
    on_wait: OnWait = _say_waiting,
) -> Session:
    """`journal` and `config` default as on the command line.

    `parent` is a session's id, for a child in another process. `on_wait` is called when a tool call starts
    waiting for a person.
    """
    return _open(_journal_path(journal), _config(config), name, budget, tag, parent, on_wait)


def _open(
    path: Path,
    config: Config,
    name: str | None,
    budget: int | None,
    tag: str | None,
    parent: str | None,
    on_wait: OnWait,
) -> Session:
    if parent and (type(budget) is not int or budget < 1):
        raise ValueError("a child's budget is a whole number from 1")
    with ExitStack() as cleanup:
        journal = cleanup.enter_context(open_to_write(path))
        log = Log(journal, new_id(), config)
        start = records.SessionStarted(
            name=name and storable(name),
            user=places.user_name(os.getuid()),
            host=storable(os.uname().nodename),
            directory=storable(os.getcwd()),
            program=storable(sys.executable),
            adapter=state.KERNEL,
            versions={"agent-journal": __version__, "masker": masker.VERSION},
            columns=0,
            rows=0,
            content_mode=config.content,
            parent=parent,
        )
        lock = liveness.HostLock(journal.path, log.session)
        cleanup.callback(lock.release)
        session = Session(log, start, on_wait)
        launch = msgspec.json.encode({"argv": log.secrets.mask_arguments([storable(word) for word in sys.argv])})
        source = Budget(journal, parent) if parent else None
        tag = tag or (source.tag if source else None)
        with journal.transaction():
            funded = not source or source.reserve(budget or 0, child=log.session)
            if funded:
                log.write(Entry(start, launch), _policy(log))
            if funded and budget is not None:
                session.budget.grant(budget, tag)
        if not funded:
            raise OverBudget(f"session {parent} has less than {budget} left")
        session._go_live(cleanup, lock)
        return session


def resume_session(
    session: str,
    *,
    budget: int | None = None,
    journal: PathLike | None = None,
    config: PathLike | None = None,
    on_wait: OnWait = _say_waiting,
) -> Session:
    """Carry on a session whose process died, from its masked events. `budget` is a further grant.

    Raises InputError if it is running, was closed, or has no content. See `Session.resumed` for what was lost.
    """
    with ExitStack() as cleanup:
        store, settings = cleanup.enter_context(open_to_write(_journal_path(journal))), _config(config)
        found = _resumable(find_session(store, session))
        lock = liveness.HostLock(store.path, found.id)
        cleanup.callback(lock.release)
        log = Log(store, found.id, settings, found.seconds)
        log.events = stored_events(store, found.id)
        log.masked_events = list(log.events)
        for record in store.records(session=found.id, kinds={"decision"}):
            log.pace.apply(record)
        start = next(store.records(session=found.id))
        assert isinstance(start, records.SessionStarted)
        start.directory = storable(os.getcwd())  # what relative paths mean from now on
        resumed = Session(log, start, on_wait, found.prompts)
        with store.transaction():
            _resumable(find_session(store, found.id))
            log.write(Entry(records.Resumption(actor=places.user_name(os.getuid()))), _policy(log))
            if budget is not None:
                resumed.budget.grant(budget)
        finished = {(event.beat, event.labels["call_id"]) for event in log.events if event.kind == kinds.RESULT}
        calls = (event for event in log.events if event.kind == kinds.CALL)
        resumed.resumed = Resumed(
            masked=tuple(event for event in log.events if has_mask(event)),
            in_flight=tuple(call for call in calls if (call.beat, call.labels["call_id"]) not in finished),
        )
        resumed._saw_masks = bool(resumed.resumed.masked)
        if resumed.resumed.masked or resumed.resumed.in_flight:
            counts = map(len, resumed.resumed)
            logging.getLogger("agent-journal").warning("Resumed with %d masked events and %d calls in flight", *counts)
        resumed._go_live(cleanup, lock)
        return resumed


def _resumable(session: state.Session) -> state.Session:
    problems = {
        "ran in a terminal": session.adapter != state.KERNEL,
        "is still running": session.status == "running",
        "was closed": session.status == "exited",
        "has no content": session.content != "masked",
    }
    if problem := next((text for text, applies in problems.items() if applies), None):
        raise InputError(f"session {session.id} cannot be resumed: it {problem}")
    return session


def _policy(log: Log) -> Entry:
    policy = log.config.policy
    return Entry(records.PolicyInForce(digest=policy.digest()), log.secrets.mask(policy.as_text()).encode())


def _journal_path(given: PathLike | None) -> Path:
    return Path(given or os.environ.get("AGENT_JOURNAL") or places.default_journal())


def _config(given: PathLike | None) -> Config:
    path = given or os.environ.get("AGENT_JOURNAL_CONFIG")
    return load_config(Path(path) if path else None)
