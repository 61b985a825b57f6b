"""The TOML configuration. A mistake in it is refused, with its key, before anything starts."""

import codecs
import re
from pathlib import Path

import msgspec
import re2

from journal.errors import InputError
from journal.records import ContentMode
from supervisor import places
from supervisor.adapters.patterns import Pattern
from supervisor.terminal.secrets import compile_linear

_MAX_BYTES = 1 << 20


class SecretSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    patterns: tuple[str, ...] = ()


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    content: ContentMode = "masked"
    patterns: tuple[Pattern, ...] = ()
    secrets: SecretSettings = SecretSettings()


def load_config(path: Path | None) -> Config:
    """The default file need not exist; one that is named must."""
    if path is None and not places.default_config().exists():
        return Config()
    path = path or places.default_config()
    import tomllib

    try:
        config = msgspec.convert(tomllib.loads(_read(path)), Config)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: " + re.sub(r" - at `[$].?(.*)`", r" (at \1)", str(error))) from error
    expressions = {f"patterns[{index}].expression": p.expression for index, p in enumerate(config.patterns)}
    expressions |= {f"secrets.patterns[{index}]": pattern for index, pattern in enumerate(config.secrets.patterns)}
    for key, expression in expressions.items():
        try:
            if compile_linear(expression).search(""):
                raise InputError(f"{path}: {key} matches even empty text")
        except re2.error as error:
            raise InputError(f"{path}: {key} is not an RE2 expression: {error.args[0].decode()}") from error
    return config


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise InputError(f"{path}: a configuration may be 1 MiB at most")
        return data.decode("utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the configuration {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text") from error
