"""Live supervision from another process, over a private socket for each host."""
