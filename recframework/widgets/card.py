"""Results as pages and API clients get them: with safe links, and a token for counting."""

import re
from functools import cached_property
from typing import Any

from recframework.sales import tokens

# http(s), or no scheme at all: nothing that a browser could read as `javascript:`.
_LINK = re.compile(r"https?:|[^:/?#]*([/?#]|\Z)", re.IGNORECASE)
IMAGE_DATA = ("data:image/",)


def safe_link(address: object, also: tuple[str, ...] = ()) -> str:
    text = str(address or "").strip()
    return text if _LINK.match(text) or text.startswith(also) else ""


class Card:
    """One result. Whatever is not set here is the result's own."""

    def __init__(self, result: Any, placement: str) -> None:
        self.result, self.placement = result, placement
        self.title = result.title or result.key
        self.url = safe_link(result.url)
        self.image = safe_link(result.image, also=IMAGE_DATA)
        self.price = result.price
        self.reason = result.reason

    @cached_property
    def token(self) -> str:
        return tokens.issue(self.placement, self.result.strategy, self.result.ref)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "result"), name)


class Cards(list[Card]):
    heading = placement = ""

    @classmethod
    def of(cls, results: Any) -> "Cards":
        """The cards for what `recs.recommend` returned."""
        if isinstance(results, cls):
            return results
        made = cls(Card(result, results.placement) for result in results)
        made.heading, made.placement = results.heading, results.placement
        return made
