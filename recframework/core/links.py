"""Addresses that are safe to put in a page."""

import re

# http(s), or no scheme at all: nothing that a browser could read as `javascript:`.
_LINK = re.compile(r"https?:|[^:/?#]*([/?#]|\Z)", re.IGNORECASE)
IMAGE_DATA = ("data:image/",)


def safe_link(address: object, also: tuple[str, ...] = ()) -> str:
    text = str(address or "").strip()
    return text if _LINK.match(text) or text.startswith(also) else ""


def is_absolute(address: str) -> bool:
    return bool(re.match(r"https?://[^/]", address))
