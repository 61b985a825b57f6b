"""Walks a JSON Schema, telling its keywords from the names of its properties."""

from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]

_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_NESTED = (
    *("items", "prefixItems", "contains", "additionalProperties", "propertyNames"),
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
)


def rewritten(schema: Any, change: Callable[[Schema], Schema]) -> Any:
    """A copy in which `change` has replaced each schema, the innermost first."""
    if isinstance(schema, list):
        return [rewritten(each, change) for each in schema]
    if not isinstance(schema, dict):
        return schema
    named = {
        key: {name: rewritten(each, change) for name, each in schema[key].items()} for key in _BY_NAME if key in schema
    }
    return change(schema | named | {key: rewritten(schema[key], change) for key in _NESTED if key in schema})
