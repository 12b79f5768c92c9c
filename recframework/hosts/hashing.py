"""The keyed hash under which email addresses, sessions and network addresses are stored."""

import hmac
from contextlib import suppress
from functools import cache
from hashlib import sha256

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.encoding import force_bytes

from recframework.conf import setting
from recframework.models import Control


def keyed_hash(text: str) -> str:
    own = setting("HASH_KEY")
    key = _derived(own) if own else stored_key() or _derived(settings.SECRET_KEY)
    return hmac.digest(bytes.fromhex(key), force_bytes(text), "sha256").hex()[:32]


def store_key() -> None:
    """Keep the key of today's SECRET_KEY, so that a new one cannot make erasures lapse."""
    if not setting("HASH_KEY"):
        with suppress(ImproperlyConfigured):  # a script may have no SECRET_KEY, and hash nothing
            Control.objects.filter(hash_key="").update(hash_key=_derived(settings.SECRET_KEY))
    stored_key.cache_clear()


@cache
def stored_key() -> str | None:
    return Control.objects.values_list("hash_key", flat=True).first()


def _derived(secret: str | bytes) -> str:
    """As Django's `salted_hmac` does it. The secret cannot be had from the result."""
    return sha256(b"recframework" + force_bytes(secret)).hexdigest()
