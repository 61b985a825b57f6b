"""How dangerous a command or a file looks. Risk describes; it decides nothing. See docs/risk.md."""
