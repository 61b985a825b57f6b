"""What to do about it: terminals, adapters, detection, state and the PTY host."""

__version__ = "0.1.0"
