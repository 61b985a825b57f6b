"""How dangerous a command or a file looks. Risk describes; it decides nothing. See docs/risk.md."""

from supervisor.risk.commands import rate_command
from supervisor.risk.files import inside_workspace, rate_file
from supervisor.risk.rating import Rating

__all__ = ["Rating", "inside_workspace", "rate_command", "rate_file"]
