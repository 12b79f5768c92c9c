"""A ValueError refuses one row, which can be skipped. This one refuses the whole file."""


class InvalidFile(Exception):
    """The message names the cause and, where there is one, the option that settles it."""


class NoLines(InvalidFile):
    """JSON Lines has no header, so an empty file is a valid one."""


def quote(text: str) -> str:
    """A cell as a message shows it: short, and with control characters spelt out."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
