"""Titles, descriptions, facets and saved queries, from `catalogue.toml`, as Datasette's metadata."""

import tomllib
from copy import deepcopy
from pathlib import Path
from typing import Any

_CATALOGUE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
LISTS: dict[str, dict[str, Any]] = _CATALOGUE["tables"] | _CATALOGUE["queries"]
LISTS_OF_COPIES: dict[str, dict[str, Any]] = _CATALOGUE["tables_of_copies"]


def metadata() -> dict[str, Any]:
    hidden = {name: {"hidden": True} for name in _CATALOGUE["hidden"]}
    return deepcopy({"tables": _CATALOGUE["tables"] | LISTS_OF_COPIES | hidden, "queries": _CATALOGUE["queries"]})
