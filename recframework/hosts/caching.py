"""Keeping what is one person's out of the caches that the site shares between people."""

from inspect import currentframe
from typing import Any

from django.templatetags.cache import CacheNode

from recframework.hosts.identity import is_request


def keep_out_of_caches(*who: Any) -> None:
    """`cache_page` decides before the session's `Vary` is added, so we set its own flag too."""
    for request in filter(is_request, who):
        getattr(request, "_request", request)._cache_update_cache = False
        if hasattr(session := getattr(request, "session", None), "accessed"):
            session.accessed = True  # type: ignore[union-attr]


def is_in_template_cache() -> bool:
    """Whether `{% cache %}` is rendering. It leaves no other trace, least of all in an include."""
    frame = currentframe()
    while frame and frame.f_code is not CacheNode.render.__code__:
        frame = frame.f_back
    return frame is not None
