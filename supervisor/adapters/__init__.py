"""Finds the adapter for an agent: an explicit id, else the executable's name, else the generic one."""

from importlib import import_module
from pathlib import PurePath

from journal.errors import InputError
from supervisor.adapters.base import Adapter

BUILT_IN = ("generic", "aider", "claude")


def find_adapter(explicit: str | None, program: str | None = None) -> Adapter:
    adapters = {adapter.id: adapter for adapter in all_adapters()}
    if explicit:
        if explicit not in adapters:
            raise InputError(f"there is no adapter {explicit!r}; choose from {', '.join(adapters)}")
        return adapters[explicit]
    name = PurePath(program or "").name
    return next((adapter for adapter in adapters.values() if name in adapter.executables), adapters["generic"])


def all_adapters() -> list[Adapter]:
    return [import_module(f"{__name__}.{name}").ADAPTER for name in BUILT_IN]
