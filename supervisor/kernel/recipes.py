"""A request is not stored. Its digest is, with a recipe from which the events give the same request again."""

import hashlib
from typing import Any, NoReturn, get_args

import msgspec

from supervisor.kernel.device import Conversation, Device
from supervisor.kernel.events import History
from supervisor.kernel.harness.filters import ContextCap, SimplerSchemas
from supervisor.kernel.messages import Request, ToolSpec
from supervisor.kernel.policies import Carry, Window
from supervisor.kernel.tools import Tool
from supervisor.kernel.trees import Merge

# Journals hold the names of these classes and of their fields, so neither may change.
_Step: Any = Conversation | Window | Merge | Carry | SimplerSchemas | ContextCap


class Recipe(msgspec.Struct, frozen=True):
    system: str
    tools: tuple[ToolSpec, ...]
    constrain: bool
    steps: list[Any] | None  # the fold, then the filters; None if any is the caller's own


def recipe_of(device: Device) -> Recipe:
    steps = [device.fold, *device.filters]
    ours = all(type(step) in get_args(_Step) for step in steps)
    return Recipe(device.system, tuple(tool.spec for tool in device.tools), device.constrain, steps if ours else None)


def rebuild(stored: object, events: History) -> Request | None:
    """None if the recipe has a step of the caller's own."""
    recipe = msgspec.convert(stored, Recipe)
    if recipe.steps is None:
        return None
    fold, *filters = (msgspec.convert(step, _Step) for step in recipe.steps)
    tools = (Tool(spec, _absent, _absent) for spec in recipe.tools)
    request: Request = fold(events, Device(_absent, tools, system=recipe.system, constrain=recipe.constrain))
    for step in filters:
        request = step(request, events)
    return request


def digest(request: object) -> str:
    return hashlib.sha256(msgspec.json.encode(request, order="sorted")).hexdigest()


def _absent(*_: object) -> NoReturn:
    raise RuntimeError("a replay has no model and runs no tools")
