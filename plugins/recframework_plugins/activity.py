"""Who is likely to buy anything at all."""

from typing import Literal

import numpy as np

from recframework import sdk

LAUNCH_DAYS = 45  # for which a product counts as new


class Activity(sdk.Recommender):
    """For audiences: how much and how lately a person shops, whatever the product."""

    name = "activity"
    reason = sdk.gettext_noop("Shops here often")
    goals = {sdk.Goal.AUDIENCE}
    new_items = shortlist = True
    baselines = {
        "best-customers": {"half_life": 1e6},
        "recent-customers": {"count": "orders", "half_life": 10},
    }
    variants = {
        "orders": {"count": "orders"},
        "recency": {"count": "orders", "half_life": 10},
        "new products": {"count": "new products"},
    }

    class Params(sdk.Params):
        count: Literal["products", "orders", "new products"] = sdk.Field(
            "products", description="What to count"
        )
        half_life: float = sdk.Field(
            90, gt=0, description="Days after which activity counts half as much"
        )

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        events = ask.history.events
        weight = events.weight.clip(0) * sdk.fading(events.age, self.params.half_life)
        if self.params.count == "orders":
            _, basket, size = np.unique(events.basket, return_inverse=True, return_counts=True)
            weight /= size[basket]
        elif self.params.count == "new products":
            age = data.ages[events.item]
            # What sold in the first weeks of the history was not new then, only new to us.
            weight *= (age - events.age < LAUNCH_DAYS) & (
                age < data.ages.max(initial=0) - LAUNCH_DAYS
            )
        activity = np.bincount(events.person, weight, len(ask))
        return ask.each(lambda person, item: activity[person])


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [Activity]
