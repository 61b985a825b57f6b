"""Terminal plumbing: tokens, the screen, masking, keys and recordings."""
