"""Arguments that stop an agent from asking. What is recorded comes from this list, so it holds no one's text."""

from collections.abc import Sequence
from itertools import pairwise

_FLAGS = {
    "--dangerously-skip-permissions",
    "--allow-dangerously-skip-permissions",
    "--dangerously-bypass-approvals-and-sandbox",
    "--full-auto",
    "--yolo",
    "--yes-always",
    "--auto_run",
    "--allowedTools",
    "--allowed-tools",
    "--permission-mode=bypassPermissions",
    "--permission-mode=acceptEdits",
    "--permission-mode=auto",
    "--permission-mode=dontAsk",
    "--ask-for-approval=never",
    "--ask-for-approval=on-failure",
    "--sandbox=danger-full-access",
    "--approval-mode=yolo",
    "--approval-mode=auto_edit",
}
# Other programs use the same letters for other things.
_SHORT_FLAGS = {
    "aider": {"--yes"},
    "codex": {"-a=never", "-a=on-failure", "-s=danger-full-access"},
    "gemini": {"-y"},
    "interpreter": {"-y"},
    "opencode": {"--auto"},
}


def bypass_flags(adapter: str, argv: Sequence[str]) -> tuple[str, ...]:
    spellings = {*argv, *(word.partition("=")[0] for word in argv), *map("=".join, pairwise(argv))}
    return tuple(sorted(spellings & (_FLAGS | _SHORT_FLAGS.get(adapter, set()))))
