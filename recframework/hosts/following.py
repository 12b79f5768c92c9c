"""Whether there is a person behind a request whom we may follow."""

import re
from functools import cache
from typing import Any

from recframework.core.kinds import PASSIVE
from recframework.hosts import identity
from recframework.hosts.identity import Person

FROM_THE_API = "_recs_api"  # marks a request
_ROBOT = re.compile(r"bot|crawl|spider|slurp|headless|mozilla|https?:", re.IGNORECASE)


def followed(request: Any, kind: str = "view") -> Person | None:
    """Who made this request, unless it was a machine or they may not be followed."""
    if not identity.may_follow(request):
        return None
    # A customer's own app may look like a bot, and their orders and ratings are real.
    doubtful = kind in PASSIVE or not identity.identify(getattr(request, "user", None))
    return None if doubtful and is_automatic(request) else identity.identify(request, enrol=True)


def is_automatic(request: Any) -> bool:
    """True for a crawler, a HEAD request, and a page that the browser loads just in case."""
    header = request.META.get
    purpose = header("HTTP_SEC_PURPOSE") or header("HTTP_PURPOSE") or header("HTTP_X_MOZ") or ""
    agent = header("HTTP_USER_AGENT", "")[:500]
    if request.method == "HEAD" or "prefetch" in purpose:
        return True
    # An app names its HTTP library, as scrapers of pages do, so in the API that is no sign.
    suspect = not getattr(request, FROM_THE_API, False) or _ROBOT.search(agent)
    return bool(suspect) and _crawlers().is_crawler(agent)


@cache
def _crawlers() -> Any:
    from crawlerdetect import CrawlerDetect

    return CrawlerDetect()
