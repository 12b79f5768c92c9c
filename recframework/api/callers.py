"""Who is calling, from where, and how often."""

import time
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.core.cache.backends.locmem import LocMemCache
from django.http import HttpRequest
from django.utils.http import is_same_domain
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from recframework.conf import setting
from recframework.core.keys import digest
from recframework.hosts.addresses import address

# In the process, so that a cache server that is down or hung cannot hold up a request.
usage = LocMemCache(__name__, {"TIMEOUT": 60, "OPTIONS": {"MAX_ENTRIES": 10_000}})


class SiteUser(BaseAuthentication):
    """Whoever the site's middleware says. It always answers, so DRF's settings have no say."""

    def authenticate(self, request: Request) -> tuple[Any, None]:
        user = getattr(request._request, "user", None)
        return (user if user is not None and user.is_active else AnonymousUser()), None


def wait(request: HttpRequest, endpoint: str, cost: int) -> int:
    """Charge the caller for this minute. Returns the seconds to wait, or 0 within the rate."""
    if (rate := setting("API_RATE")) is None:
        return 0
    minute, second = divmod(int(time.time()), 60)
    key = str(digest(endpoint, minute, address(request)))
    usage.set(key, used := usage.get(key, 0) + cost)
    return 60 - second if used > rate else 0


def from_another_site(request: HttpRequest) -> bool:
    """Browsers say which page sent a POST. Cached pages hold no CSRF token, so this is the test."""
    origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
    if site == "same-origin" or origin is None:
        return site not in (None, "same-origin")
    scheme, _, host = origin.partition("://")
    if site is None and host == request.get_host():
        return False
    return not any(
        scheme == trusted.scheme and is_same_domain(host, trusted.netloc.removeprefix("*"))
        for trusted in map(urlsplit, settings.CSRF_TRUSTED_ORIGINS)
    )
