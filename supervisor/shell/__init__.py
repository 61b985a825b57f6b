"""What a shell command would run, and what stands in the way of being sure. See docs/risk.md."""

from supervisor.shell.ambiguity import readings
from supervisor.shell.script import Script, parse
from supervisor.shell.simple import Simple

__all__ = ["Script", "Simple", "parse", "readings"]
