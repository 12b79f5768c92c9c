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
from recframework.hosts import addresses
from recframework.hosts.identity import VISITOR_HEADER

BEHIND_A_PROXY = 10  # times the rate, for all who come from an address that may be a proxy's
SHARED_RATE = (
    "Requests through a proxy were refused. Have it send X-Forwarded-For and set PROXIES, "
    "or raise API_RATE."
)

# In the process, so that a cache server that is down or hung cannot hold up a request. REST
# framework's throttles cannot charge a batch by its size, and pickle a minute's times each time.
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

    def is_within(*caller: object, times: int = 1) -> bool:
        key = str(digest(endpoint, minute, addresses.client(request), *caller))
        usage.set(key, used := usage.get(key, 0) + cost)
        return used <= rate * times

    if not addresses.is_relayed(request):
        return 0 if is_within() else 60 - second
    # Behind a proxy that hides them, visitors are told apart by what anyone can make up.
    session = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
    claims = (addresses.alleged(request), session, request.headers.get(VISITOR_HEADER))
    return 0 if is_within(*claims) and is_within(times=BEHIND_A_PROXY) else 60 - second


def from_another_site(request: HttpRequest) -> bool:
    """Browsers say which page sent a POST. Cached pages hold no CSRF token, so this is the test."""
    origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
    if site == "same-origin" or origin is None:
        return site not in (None, "same-origin")
    return not (
        is_trusted(origin) or (site is None and origin.partition("://")[2] == request.get_host())
    )


def is_trusted(origin: str) -> bool:
    scheme, _, host = origin.partition("://")
    return any(
        scheme == trusted.scheme and is_same_domain(host, trusted.netloc.removeprefix("*"))
        for trusted in map(urlsplit, settings.CSRF_TRUSTED_ORIGINS)
    )
