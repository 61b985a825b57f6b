"""Rules that answer questions. See docs/policy.md."""
