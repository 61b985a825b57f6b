"""What to do about it: terminals, adapters, detection, state and the PTY host."""
