"""A model's name is its API, a colon, and what the server calls it."""

from journal.errors import InputError


def split_name(name: str) -> tuple[str, str]:
    api, _, model = name.partition(":")
    if api not in ("anthropic", "openai") or not model.strip() or not model.isprintable():
        raise InputError(f"{name!r} is not a model's name: use anthropic:MODEL or openai:MODEL")
    return api, model
