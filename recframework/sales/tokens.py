"""The signed text on a card that lets a browser report it, so that rendering writes nothing."""

import time
from datetime import timedelta
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from django.conf import settings
from django.utils.crypto import constant_time_compare, salted_hmac

from recframework.core.keys import digest

LIFETIME, MAIL_LIFETIME = timedelta(days=1), timedelta(days=30)


class Shown(NamedTuple):
    """What a token vouches for. On a page it names no person, so that can be cached."""

    placement: str
    ref_digest: int
    day: int  # on which it was issued, counted from 1970
    strategy: str
    reader: int = 0  # of a mail, their Visitor's id


def issue(placement: str, strategy: str, ref: str, reader: int = 0) -> str:
    issued = f"{time.time_ns() // 1000:x}" + (f"-{reader:x}" if reader else "")
    body = f"{issued}.{digest(ref):x}.{placement}.{strategy}"
    return f"{_signature(body, settings.SECRET_KEY)}.{body}"


def read(token: str) -> Shown | None:
    """None for a token that is forged or stale."""
    signature, _, body = token.partition(".")
    secrets = (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    if not any(constant_time_compare(signature, _signature(body, each)) for each in secrets):
        return None
    issued, item, placement, strategy = body.split(".", 3)
    issued, _, reader = issued.partition("-")
    at = timedelta(microseconds=int(issued, 16))
    if timedelta(seconds=time.time()) - at > (MAIL_LIFETIME if reader else LIFETIME):
        return None
    return Shown(placement, int(item, 16), at.days, strategy, int(reader or "0", 16))


def _signature(body: str, secret: str | bytes) -> str:
    # Keyed BLAKE2 costs a tenth of django.core.signing, and every card pays it.
    return blake2b(body.encode(), key=_key(secret), digest_size=12).hexdigest()


@lru_cache(maxsize=8)
def _key(secret: str | bytes) -> bytes:
    return salted_hmac(__name__, "", secret, algorithm="sha256").digest()
