"""Error pages. Datasette's own handler prints every local variable, which includes the token and agents' text."""

import traceback
from typing import Any

from datasette import Request, Response
from datasette.utils.asgi import Base400
from datasette.views.base import DatasetteError

from journal.errors import JournalError


async def error_page(datasette: Any, request: Request, error: Exception) -> Response:
    status, title, message = 500, None, str(error)
    if isinstance(error, DatasetteError):
        status, title, message = error.status, error.title, error.message
    elif isinstance(error, Base400):
        status = error.status
    elif not isinstance(error, JournalError):
        traceback.print_exception(error)
    details = {"ok": False, "status": status, "title": title, "error": message}
    if request.path.endswith(".json"):
        return Response.json(details, status=status)
    return Response.html(await datasette.render_template("error.html", details, request), status=status)
