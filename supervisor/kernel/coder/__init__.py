"""The ready-made agent: a small loop with shell and file tools. See docs/agent.md."""

from supervisor.kernel.coder.loop import CARRY_ON, Unfinished, equipped, work

__all__ = ["CARRY_ON", "Unfinished", "equipped", "work"]
