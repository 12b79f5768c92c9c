"""Public rows in the site's cache. It only relieves the database, so any trouble is a miss."""

import re
import time
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

from django.conf import settings
from django.core.cache import caches
from django.utils.module_loading import import_string

from recframework.conf import setting
from recframework.hosts.failsoft import logger, report
from recframework.serving.config import Config
from recframework.serving.question import Key

LIFETIME = 3600  # seconds that an entry stays
PATIENCE = 0.25  # seconds that a page waits for Redis
REST = 30  # seconds that a process leaves a failing cache alone
# The options by which each Redis backend takes its timeouts.
TIMEOUTS = {
    "django.core.cache.backends.redis.RedisCache": ("socket_timeout", "socket_connect_timeout"),
    "django_redis.cache.RedisCache": ("SOCKET_TIMEOUT", "SOCKET_CONNECT_TIMEOUT"),
}

Rows = dict[Key, Any]

_resting_until = 0.0


def read_through(
    config: Config, keys: Collection[Key], private: Collection[Key], read: Callable[..., Rows]
) -> Rows:
    """The stored rows for these keys, with `read` asked only for what the cache lacks."""
    if not (alias := setting("CACHE")) or time.monotonic() < _resting_until:
        return read([*keys, *private])
    # The version is in the value, so a new build overwrites the old one's entries.
    names = {key: f"recs:{config.set_names[key[0]]}:{key[1]}" for key in keys}
    found = _call(alias, "get_many", list(names.values()))
    rows, hits = {}, found or {}
    for key, name in names.items():
        if name in hits and hits[name][0] == config.version:
            rows[key] = hits[name][1]
    if missing := [key for key in (*keys, *private) if key not in rows]:
        stored = read(missing)
        rows |= {key: stored.get(key, b"") for key in missing}  # "no row" is cached too
        fresh = {names[key]: (config.version, rows[key]) for key in missing if key in names}
        if fresh and found is not None:
            _call(alias, "set_many", fresh, LIFETIME)
    return {key: data for key, data in rows.items() if data}


def _call(alias: str, method: str, *arguments: Any) -> Any:
    global _resting_until
    try:
        return getattr(_impatient(alias) or caches[alias], method)(*arguments)
    except Exception as error:  # each backend has errors of its own
        _resting_until = time.monotonic() + REST
        logger.warning("The cache is left alone for %d s after %r", REST, error)
        report("using the cache", error)
        return None


@cache
def _impatient(alias: str) -> Any:
    """The site's Redis through connections of our own: its own wait for seconds, or for ever."""
    described: dict[str, Any] = settings.CACHES[alias]
    if names := TIMEOUTS.get(described["BACKEND"]):
        options = described.get("OPTIONS", {}) | dict.fromkeys(names, PATIENCE)
        backend = import_string(described["BACKEND"])
        return backend(_own_addresses(described["LOCATION"]), described | {"OPTIONS": options})
    return None


def _own_addresses(location: str | list[str]) -> list[str]:
    """django-redis keeps one pool for each URL, whatever the options. A fragment is ignored."""
    urls = re.split("[;,]", location) if isinstance(location, str) else location
    return [f"{url}#recframework" for url in urls]
