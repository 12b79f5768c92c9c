"""Keys, and the one validator for text and numbers that come from outside."""

import math
import re
from hashlib import blake2b

MAX_KEY_LENGTH = 255
BY_PK = "pk:"  # before a primary key, it makes a key of it
MAX_NUMBER = 1e15  # above any price, and its square still fits the floats that builds use
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def digest(*parts: object) -> int:
    """A signed 64-bit identity. Integers compare alike in every database; text does not."""
    text = "\x00".join(map(str, parts)).encode(errors="surrogatepass")
    return int.from_bytes(blake2b(text, digest_size=8).digest(), signed=True)


def make_ref(catalog: str, object_id: object) -> str:
    """How lists name an item: `shop.product:42` for a host object, `:SKU-1` for an imported one."""
    return f"{catalog}:{object_id}"


def split_ref(ref: str) -> tuple[str, str]:
    catalog, _, object_id = ref.partition(":")
    return catalog, object_id


def clean_text(value: object, limit: int | None = None) -> str:
    """The value as text that every database stores, or a ValueError that names the cause."""
    text = str(value)
    if found := _UNSTORABLE.search(text):
        raise ValueError(f"contains the character {found[0]!a}, which cannot be stored")
    if limit is not None and len(text) > limit:
        raise ValueError(f"has {len(text):,} characters; the limit is {limit:,}")
    return text


def storable(value: object, limit: int | None = None) -> str:
    """The value as text, less what cannot be stored: for input that nobody is there to correct."""
    return "" if value is None else _UNSTORABLE.sub("", str(value))[:limit]


def clean_key(value: object) -> str:
    if not (key := clean_text(value, MAX_KEY_LENGTH)):
        raise ValueError("is empty")
    return key


def clean_number(value: object) -> float:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{value!r} is not a number") from None
    if not math.isfinite(number):
        raise ValueError(f"{value!r} is not a finite number")
    if abs(number) > MAX_NUMBER:
        raise ValueError(f"{value!r} is too large; the limit is {MAX_NUMBER:g}")
    return number
