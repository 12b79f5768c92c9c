"""The `RECFRAMEWORK` setting and its defaults. docs/settings.md describes each entry."""

from typing import Any

from django.conf import settings

from recframework.core import kinds

DEFAULTS: dict[str, Any] = {
    "API_AUTHENTICATION": [],
    "API_RATE": 1200,
    "AUDIENCE_FILTER": None,
    "CACHE": None,
    "CONSENT": None,
    "CREDIT_DAYS": 7,
    "DATABASE": None,
    "HASH_KEY": None,
    "KINDS": {},
    "MIN_SHOPPERS": 2,
    "PERSONAL_LISTS": 50_000,
    "PLUGINS": [],
    "PRIVATE_ATTRIBUTES": [],
    "PROCESSES": 2,
    "PROXIES": 0,
    "QUEUE": None,
    "SYNC_DATABASE": None,
    "TIME_LIMIT": 3600,
    "TOP_RATING": 5,
}


def setting(name: str) -> Any:
    return getattr(settings, "RECFRAMEWORK", {}).get(name, DEFAULTS[name])


def kind_weights() -> dict[str, float]:
    return kinds.WEIGHTS | setting("KINDS")
