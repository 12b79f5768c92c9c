"""Products that share orders or visits."""

from typing import Any, Literal

import numpy as np

from recframework import sdk
from recframework_plugins.complements import GoesWith


class PairParams(sdk.Params):
    popularity: float = sdk.Field(
        0.3, ge=0, le=1, description="How much to hold back products that go with everything"
    )
    half_life: float = sdk.Field(
        90, gt=0, description="Days after which a pair counts half as much"
    )


def together(baskets: sdk.History, params: PairParams, top: int) -> sdk.Matrix:
    """The chance of j given i, over j's popularity. A huge basket says little about any pair."""
    items = baskets.aged(2 * params.half_life).liked  # each side of a pair carries half the age
    items = sdk.scaled(items, rows=np.maximum(np.diff(items.indptr), 1) ** -0.25)
    count = items.multiply(items).sum(axis=0)
    count += np.median(count[count > 0]) / 4 if items.nnz else 1  # little trust in the rarely sold
    given = sdk.scaled(items, columns=1 / count).T.tocsr()
    links = sdk.product(given, sdk.scaled(items, columns=count**-params.popularity), top + 1)
    return sdk.without_diagonal(links)


class BoughtTogether(sdk.ItemToItem):
    """Products that are in the same orders more often than chance would have it."""

    name = "bought-together"
    reason = sdk.gettext_noop("Often bought together")
    because = sdk.gettext_noop("Often bought with {item}")
    goals = {sdk.Goal.BOUGHT_TOGETHER, sdk.Goal.PERSONAL}
    behavioural = refits = True
    variants = {"lately": {"half_life": 14, "popularity": 0}}

    class Params(PairParams):
        within: Literal["orders", "customers"] = sdk.Field(
            "orders", description="Pair what one order holds, or all that one customer chose"
        )

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        if self.params.within == "orders":
            self.learns_from = ("purchase", "rating")

    def fit(self, data: sdk.Dataset) -> sdk.State:
        baskets = data.orders if self.params.within == "orders" else data.people
        return {"links": together(baskets, self.params, data.links_per_item)}


class ViewedTogether(sdk.ItemToItem):
    """Products that people look at in the same visit."""

    name = "viewed-together"
    reason = sdk.gettext_noop("Often viewed together")
    because = sdk.gettext_noop("Often viewed with {item}")
    goals = {sdk.Goal.VIEWED_TOGETHER}
    behavioural = refits = True
    learns_from = ("view",)
    variants = BoughtTogether.variants
    Params = PairParams

    def fit(self, data: sdk.Dataset) -> sdk.State:
        return {"links": together(data.visits, self.params, data.links_per_item)}


class BoughtWithSimilar(sdk.ItemToItem):
    """For a product with few sales: what is bought with the products most like it."""

    name = "bought-with-similar"
    reason = sdk.gettext_noop("Bought with similar products")
    because = sdk.gettext_noop("Bought with products like {item}")
    goals = {sdk.Goal.BOUGHT_TOGETHER}
    behavioural = indirect = True

    class Params(PairParams):
        neighbours: int = sdk.Field(10, ge=1, le=100, description="Similar products to borrow from")

    def fit(self, data: sdk.Dataset) -> sdk.State:
        top = data.links_per_item // 2
        lent = together(data.orders, self.params, top)
        lent = lent.multiply(data.shared(np.arange(len(data.items)), "purchase", "rating"))
        alike = sdk.keep_top(data.items.neighbours, self.params.neighbours).power(2)
        return {"links": sdk.without_diagonal(sdk.product(alike, lent, top))}


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [BoughtTogether, ViewedTogether, BoughtWithSimilar, GoesWith]
