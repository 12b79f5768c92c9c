"""What follows what."""

import numpy as np

from recframework import sdk

LINKS = 200  # kept for each item
FIRST_STEPS = 50


class BoughtNext(sdk.ItemToItem):
    """What people go on to choose after a product."""

    name = "bought-next"
    reason = sdk.gettext_noop("Often chosen next")
    because = sdk.gettext_noop("Often chosen after {item}")
    goals = {sdk.Goal.PERSONAL}
    behavioural = True
    variants = {"much later": {"reach": 12, "popularity": 0.5}}

    class Params(sdk.Params):
        reach: int = sdk.Field(4, ge=1, le=20, description="How many later orders count as next")
        popularity: float = sdk.Field(
            0.3, ge=0, le=1, description="How much to hold back products that follow everything"
        )

    def fit(self, data: sdk.Dataset) -> sdk.State:
        events = data.people.events[data.people.events.weight > 0]
        starts = (np.diff(events.person, prepend=-1) != 0) | (np.diff(events.age, prepend=-1) != 0)
        person, count = events.person[starts], int(starts.sum())
        moments = sdk.sparse(
            events.weight, np.cumsum(starts) - 1, events.item, (count, len(data.items))
        )
        moments = sdk.unit_rows(moments)
        later = sdk.sparse(0, [], [], (count, count))
        for gap in range(1, self.params.reach + 1):
            before = np.flatnonzero(person[:-gap] == person[gap:])
            later += sdk.sparse(1 / gap, before, before + gap, later.shape)
        seen = moments.sum(axis=0) + 2
        following = later @ sdk.scaled(moments, columns=seen**-self.params.popularity)
        links = sdk.product(sdk.scaled(moments, columns=seen**-0.5).T.tocsr(), following, LINKS)
        return {"links": sdk.without_diagonal(links)}


class TwoStepsOn(BoughtNext):
    """For sparse history: what is chosen after the products that go before or after this one."""

    name = "two-steps-on"
    reason = sdk.gettext_noop("Often chosen after related products")
    because = sdk.gettext_noop("From your interest in {item}")
    variants = {}

    def fit(self, data: sdk.Dataset) -> sdk.State:
        after = super().fit(data)["links"]
        around = sdk.keep_top(after + after.T.tocsr(), FIRST_STEPS)
        links = sdk.product(around, sdk.keep_top(after, FIRST_STEPS), LINKS)
        return {"links": sdk.without_diagonal(links)}


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [BoughtNext, TwoStepsOn]
