"""pyte, imported without wcwidth. That takes 40 ms, and pyte wants it only for the drawing that we replace."""

import sys
from importlib import import_module
from types import ModuleType

_stand_in = ModuleType("wcwidth")
vars(_stand_in)["wcwidth"] = lambda char: import_module("wcwidth").wcwidth(char)
sys.modules.setdefault("wcwidth", _stand_in)
try:
    from pyte import modes
    from pyte.screens import Margins, Screen
finally:
    if sys.modules["wcwidth"] is _stand_in:
        del sys.modules["wcwidth"]

__all__ = ["Margins", "Screen", "modes"]
