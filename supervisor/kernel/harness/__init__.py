"""Gives a model as much help as its measured profile calls for. See docs/models.md."""

from supervisor.kernel.harness.applying import apply, harnessed
from supervisor.kernel.harness.plans import Plan, Profile, plan_for

__all__ = ["Plan", "Profile", "apply", "harnessed", "plan_for"]
