"""Models behind the vendors' official SDKs, which are imported only when a port is made. See docs/models.md."""

from journal.errors import InputError
from supervisor.kernel.ports.anthropic import Anthropic
from supervisor.kernel.ports.openai import OpenAICompatible

__all__ = ["Anthropic", "OpenAICompatible", "open_model"]


def open_model(name: str, base_url: str | None = None) -> Anthropic | OpenAICompatible:
    """The port for `anthropic:MODEL` or `openai:MODEL`."""
    vendor, _, model = name.partition(":")
    if vendor not in ("anthropic", "openai") or not model.strip():
        raise InputError(f"{name!r} is not a model's name: use anthropic:MODEL or openai:MODEL")
    return (Anthropic if vendor == "anthropic" else OpenAICompatible)(model, base_url=base_url)
