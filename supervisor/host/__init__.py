"""The process that owns one agent and its PTY."""
