"""Adds our hook to an agent's settings, or takes it out, and keeps everything else in them."""

import json
import os
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from journal.errors import InputError

_COMMON = ("SessionStart", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop")
_EVENTS = {"claude": (*_COMMON, "PostToolUseFailure", "PermissionDenied"), "codex": _COMMON}
_PLACES = {"claude": ("CLAUDE_CONFIG_DIR", "settings.json"), "codex": ("CODEX_HOME", "hooks.json")}


def settings_path(agent: str) -> Path:
    variable, name = _PLACES[agent]
    return Path(os.environ.get(variable) or Path.home() / f".{agent}") / name


def set_hook(agent: str, path: Path, command: Sequence[str] | None) -> bool:
    """With no command, removes it. Returns whether the file changed."""
    before = _read(path)
    hooks = {}
    for event, groups in before.get("hooks", {}).items():
        kept = [rest for group in groups if (rest := _without_ours(group, agent)) is not None]
        if kept or not groups:
            hooks[event] = kept
    for event in _EVENTS[agent] if command else ():
        hooks.setdefault(event, []).append({"hooks": [{"type": "command", "command": shlex.join(command or ())}]})
    after = before | {"hooks": hooks}
    if not hooks and before.get("hooks") != {}:
        del after["hooks"]
    if after != before:
        _write(path, after)
    return after != before


def _without_ours(group: Any, agent: str) -> Any:
    if not isinstance(group, dict) or not isinstance(hooks := group.get("hooks"), list):
        return group
    others = [hook for hook in hooks if not _is_ours(hook, agent)]
    return group | {"hooks": others} if others or not hooks else None


def _is_ours(hook: Any, agent: str) -> bool:
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        program, *arguments = shlex.split(hook["command"])
        return Path(program).name == "agent-journal" and arguments[:2] == ["hook", agent]
    return False


def _read(path: Path) -> dict[str, Any]:
    try:
        data = path.read_bytes()
        settings = json.loads(data) if data.strip() else {}
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON, so it was left alone: {error}") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(groups, list) for groups in hooks.values()):
        raise InputError(f"{path} was left alone: its `hooks` should be an object of lists")
    return dict(settings)


def _write(path: Path, settings: dict[str, Any]) -> None:
    path = path.resolve()  # it may be a link into someone's dotfiles
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", errors="backslashreplace", dir=path.parent, delete=False
    ) as draft:
        draft.write(json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
    if path.exists():
        os.chmod(draft.name, path.stat().st_mode)
    os.replace(draft.name, path)
