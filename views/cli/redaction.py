"""Keeps a password out of a message that quotes an address, wherever on the command line that was given."""

import re


def without_passwords(message: str) -> str:
    message = re.sub(r"(:/+[^\s:/]*:)\S*@", r"\1***@", message)
    return re.sub(r"(?i)(password=)\S+", r"\1***", message)
