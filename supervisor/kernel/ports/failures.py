"""Turns an SDK's exceptions into ModelError, calling retryable what the SDKs themselves would retry."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from types import ModuleType
from typing import Any

from supervisor.kernel.messages import FailureKind, ModelError

_KINDS: dict[int, FailureKind] = {
    401: "auth",
    402: "auth",
    403: "auth",
    408: "transport",
    409: "server",
    429: "rate_limited",
    503: "overloaded",
    529: "overloaded",
}


@contextmanager
def classified(sdk: ModuleType) -> Iterator[None]:
    try:
        yield
    except sdk.APIStatusError as error:
        raise _from_status(error) from error
    except sdk.APIConnectionError as error:
        raise ModelError("transport", f"{error} {error.__cause__ or ''}".strip()) from error
    except (sdk.APIError, AttributeError, LookupError, TypeError, ValueError) as error:
        # The SDKs do not validate a reply, so one of another shape fails only as it is read.
        raise ModelError("unknown", f"the server's reply is not one of this API: {error}") from error


def _from_status(error: Any) -> ModelError:
    status, headers = error.status_code, error.response.headers
    kind = _KINDS.get(status) or ("server" if status >= 500 else "invalid_request" if status >= 400 else "unknown")
    if getattr(error, "code", None) == "insufficient_quota":  # a 429 that no wait mends
        kind = "auth"
    failure = ModelError(kind, str(error), retry_after=_retry_after(headers), status=status)
    failure.retryable = {"true": True, "false": False}.get(headers.get("x-should-retry"), failure.retryable)
    return failure


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, in_a_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) / in_a_second):
                return max(seconds, 0.0)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(mktime_tz(date) - time.time(), 0.0)
    return None
