"""Closeness in one number. These propose nothing themselves; they refine a hybrid's order."""

import numpy as np

from recframework import sdk


def closeness(ask: sdk.Ask, levels: np.ndarray, tolerance: float) -> sdk.Scores:
    """1 at the average level of a history, falling away from it; 0 where either is unknown."""
    known, liked = ~np.isnan(levels), ask.history.liked
    weight = liked @ known
    usual = liked @ np.nan_to_num(levels) / np.where(weight > 0, weight, np.nan)
    levels, usual = levels.astype(np.float32), usual.astype(np.float32)
    return ask.each(lambda q, i: np.nan_to_num(np.exp(-np.abs(levels[i] - usual[q]) / tolerance)))


class Price(sdk.Recommender):
    """Products near the price of the one on the page, or of those a person usually buys."""

    name = "price"
    reason = sdk.gettext_noop("In the same price range")
    goals = {sdk.Goal.ALIKE, sdk.Goal.PERSONAL, sdk.Goal.AUDIENCE}
    new_items = shortlist = True
    variants = {"exactly": {"tolerance": 0.02}}

    class Params(sdk.Params):
        attribute: sdk.NumberName = sdk.Field("price", description="The number to compare")
        tolerance: float = sdk.Field(0.5, gt=0, description="How far to stray; 0.5 is about 50%")

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        price = data.items.number(self.params.attribute)
        return closeness(ask, np.log(np.where(price > 0, price, np.nan)), self.params.tolerance)


class SameSeason(sdk.Recommender):
    """Products that came into the shop at about the same time."""

    name = "same-season"
    reason = sdk.gettext_noop("From the same season")
    goals = {sdk.Goal.ALIKE}
    new_items = shortlist = True
    variants = {"just launched": {"days": 7, "only_new": True}}

    class Params(sdk.Params):
        days: float = sdk.Field(45, gt=0, description="How far apart they may have arrived")
        only_new: bool = sdk.Field(False, description="Say nothing about older products")

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        old = self.params.only_new & (data.ages > self.params.days)
        return closeness(ask, np.where(old, np.nan, data.ages), self.params.days)


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [Price, SameSeason]
