"""What follows what."""

from typing import Any, Literal

import numpy as np

from recframework import sdk

FIRST_STEPS = 50
BACKWARDS = 0.3  # what a step against the order of events counts for


class SequenceParams(sdk.Params):
    reach: int = sdk.Field(
        4, ge=1, le=20, description="How many later orders or views count as next"
    )
    popularity: float = sdk.Field(
        0.3, ge=0, le=1, description="How much to hold back products that follow everything"
    )


def following(data: sdk.Dataset, params: SequenceParams, backwards: bool = False) -> sdk.Matrix:
    """Items by items: how often the second came after the first, less for each step between."""
    events = data.people.events[data.people.events.weight > 0]
    starts = (np.diff(events.person, prepend=-1) != 0) | (np.diff(events.age, prepend=-1) != 0)
    person, count = events.person[starts], int(starts.sum())
    moments = sdk.sparse(
        events.weight, np.cumsum(starts) - 1, events.item, (count, len(data.items))
    )
    moments = sdk.unit_rows(moments)
    later = sdk.sparse(0, [], [], (count, count))
    for gap in range(1, params.reach + 1):
        before = np.flatnonzero(person[:-gap] == person[gap:])
        later += sdk.sparse(1 / gap, before, before + gap, later.shape)
    seen = moments.sum(axis=0) + 2
    then = (later.T if backwards else later) @ sdk.scaled(moments, columns=seen**-params.popularity)
    links = sdk.product(
        sdk.scaled(moments, columns=seen**-0.5).T.tocsr(), then, data.links_per_item
    )
    return sdk.without_diagonal(links)


class BoughtNext(sdk.ItemToItem):
    """What people go on to choose, or to look at, after a product."""

    name = "bought-next"
    reason = sdk.gettext_noop("Often chosen next")
    because = sdk.gettext_noop("Often chosen after {item}")
    goals = {sdk.Goal.PERSONAL}
    behavioural = refits = True
    variants = {"much later": {"reach": 12, "popularity": 0.5}, "before": {"backwards": True}}

    class Params(SequenceParams):
        backwards: bool = sdk.Field(False, description="Take what came before the product instead")

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        if self.params.backwards:
            self.because = sdk.gettext_noop("Often chosen before {item}")

    def fit(self, data: sdk.Dataset) -> sdk.State:
        return {"links": following(data, self.params, self.params.backwards)}


class TwoStepsOn(sdk.ItemToItem):
    """For sparse history: what is chosen around the products that go before or after this one."""

    name = "two-steps-on"
    reason = sdk.gettext_noop("Related to what you chose")
    because = sdk.gettext_noop("From your interest in {item}")
    goals = {sdk.Goal.PERSONAL}
    behavioural = indirect = True
    variants = {"three steps": {"path": "three steps"}, "same company": {"path": "same company"}}

    class Params(SequenceParams):
        path: Literal["two steps", "three steps", "same company"] = sdk.Field(
            "two steps",
            description="How many links to follow; or find the products that have the same links",
        )

    def fit(self, data: sdk.Dataset) -> sdk.State:
        key = (self.name, self.params.reach, self.params.popularity)
        around = data.remember(key, lambda: self._first_steps(data))
        if self.params.path == "same company":
            company = sdk.unit_rows(around.sqrt())
            links = sdk.product(company, company.T.tocsr(), data.links_per_item)
        else:
            step = sdk.scaled(around, rows=1 / around.sum(axis=1).clip(1e-9))
            links = sdk.product(step, step, data.links_per_item)
            if self.params.path == "three steps":
                links = sdk.product(sdk.keep_top(links, FIRST_STEPS), step, data.links_per_item)
        return {"links": sdk.without_diagonal(links)}

    def _first_steps(self, data: sdk.Dataset) -> sdk.Matrix:
        """Only along links that enough shoppers share."""
        after = following(data, self.params).multiply(data.shared(np.arange(len(data.items))))
        return sdk.keep_top(after + BACKWARDS * after.T.tocsr(), FIRST_STEPS)


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [BoughtNext, TwoStepsOn]
