"""Adapters read an agent's questions off its screen. These names are what an adapter of your own needs."""

from supervisor.adapters.base import Adapter, Product
from supervisor.adapters.sighting import Command, LineKeys, MenuKeys, Option, Sighting
from supervisor.adapters.view import View

__all__ = ["Adapter", "Command", "LineKeys", "MenuKeys", "Option", "Product", "Sighting", "View"]
