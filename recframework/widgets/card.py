"""Results as pages and API clients get them: with a token for counting."""

from functools import cached_property
from typing import Any

from recframework.sales import tokens
from recframework.widgets import explaining


class Card:
    """One result. Whatever is not set here is the result's own."""

    def __init__(self, result: Any, placement: str, explained: bool = False) -> None:
        self.result, self.placement, self.explained = result, placement, explained
        self.title = result.title or result.key
        self.url = result.url
        self.image = result.image
        self.price = result.price
        self.reason = result.reason

    @cached_property
    def token(self) -> str:
        if self.explained:
            return explaining.explanation(self.result, self.placement)
        return tokens.issue(self.placement, self.result.strategy, self.result.ref)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "result"), name)


class Cards(list[Card]):
    heading = placement = arm = ""

    @classmethod
    def of(cls, results: Any, request: Any = None) -> "Cards":
        """The cards for what `recs.recommend` returned."""
        if isinstance(results, cls):
            return results
        explained = explaining.is_wanted(request)
        made = cls(Card(result, results.placement, explained) for result in results)
        made.heading, made.placement = results.heading, results.placement
        made.arm = results.arm
        return made
