"""Makes an SDK's client. The two SDKs take the same options."""

import ipaddress
import os
from importlib import import_module
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from journal.errors import InputError

_NO_KEY = "none"  # the SDKs insist on a key, and a local server ignores it
_SECONDS_TO_ANSWER = 600.0
_SECONDS_TO_CONNECT = 5.0


def import_sdk(vendor: str) -> ModuleType:
    try:
        return import_module(vendor)
    except ImportError as error:
        raise InputError(
            f"{vendor} models need an extra: in a clone of agent-journal, pip install '.[{vendor}]'"
        ) from error


def client_options(sdk: ModuleType, base_url: str | None, api_key: str | None) -> dict[str, Any]:
    prefix = sdk.__name__.upper()
    local = base_url is not None and _is_loopback(_host(base_url))
    # The vendor's key is not for whatever listens on a local port.
    key = api_key or (None if local else os.environ.get(f"{prefix}_API_KEY"))
    base_url = base_url or os.environ.get(f"{prefix}_BASE_URL") or None
    if not key and not base_url:
        raise InputError(f"set {prefix}_API_KEY, or give the base URL of a server that needs no key")
    return {
        "api_key": key or _NO_KEY,
        "base_url": base_url,
        "max_retries": 0,  # retrying is the loop's decision, and each attempt is journalled
        "timeout": sdk.Timeout(_SECONDS_TO_ANSWER, connect=_SECONDS_TO_CONNECT),
    }


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise InputError(f"{url!r} is not a base URL, such as http://127.0.0.1:8080/v1")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
