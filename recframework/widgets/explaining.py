"""A real page, with each card's strategy, reason and rules, for staff who add `?recs-explain`."""

from typing import Any
from urllib.parse import quote, urlsplit

from django.utils.translation import gettext as _

from recframework.hosts.caching import is_in_template_cache, keep_out_of_caches

PARAMETER = "recs-explain"


def address(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(query="&".join(filter(None, [parts.query, PARAMETER]))).geturl()


def is_wanted(request: Any) -> bool:
    if PARAMETER not in getattr(request, "META", {}).get("QUERY_STRING", ""):
        return False
    keep_out_of_caches(request)
    user: Any = getattr(request, "user", None)
    may = getattr(user, "is_staff", False) and user.has_perm("recframework.view_preview")
    return may and not is_in_template_cache()  # where shoppers would get it too


def explanation(result: Any, placement: str) -> str:
    """It takes the place of the card's token, so any markup has it, and nothing is counted."""
    lines = [f"{placement}: {result.strategy}", result.reason]
    lines += [_("Rule: %s") % rule for rule in result.rules]
    return "?" + quote("\n".join(filter(None, lines)))
