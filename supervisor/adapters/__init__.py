"""Adapters read an agent's questions off its screen. Only these names are public: see docs/adapters.md."""

from supervisor.adapters.base import Adapter, Product
from supervisor.adapters.sighting import Command, LineKeys, MenuKeys, Option, Sighting
from supervisor.adapters.view import View

__all__ = ["Adapter", "Command", "LineKeys", "MenuKeys", "Option", "Product", "Sighting", "View"]
