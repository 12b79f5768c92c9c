"""User-based collaborative filtering."""

from functools import cache
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from recframework import sdk

SHOPPERS_BY_ITEM = 2000  # through whom one item can lead to neighbours; keeps the cost constant
CO_RATED_CELLS = 5_000_000  # the most questions times people that are compared at once
BOUGHT_WITH = sdk.gettext_noop("Often bought with {item}")


class UserCF(sdk.Recommender):
    """What the people, or the orders, most like this one chose."""

    name = "user-cf"
    reason = sdk.gettext_noop("Chosen by shoppers with similar taste")
    goals = {sdk.Goal.PERSONAL, sdk.Goal.BOUGHT_TOGETHER}
    behavioural = True

    class Params(sdk.Params):
        among: Literal["people", "orders"] = sdk.Field(
            "people", description="Who the neighbours are"
        )
        neighbours: int = sdk.Field(300, ge=1, le=5000, description="How many neighbours vote")
        similarity: Literal["cosine", "co-rated"] = sdk.Field(
            "cosine",
            description="Cosine over whole histories, where rare items count more; "
            "or over the stars of the items that both have rated",
        )
        shrinkage: float = sdk.Field(
            3, ge=0, description="How much to distrust a neighbour who shares little"
        )
        power: float = sdk.Field(2, gt=0, le=10, description="Higher lets the closest count more")
        predict: Literal["votes", "ratings"] = sdk.Field(
            "votes", description="Sum the neighbours' choices, or average their stars"
        )
        half_life: float = sdk.Field(
            20, gt=0, description="Days after which a neighbour's choice counts half as much"
        )

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        if self.params.among == "orders":
            self.learns_from = ("purchase", "rating")

    @property
    def predicts_ratings(self) -> bool:
        return self.params.predict == "ratings"

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        rows, nearest = self._rows(data), self.neighbours(data, ask).power(self.params.power)
        if not self.predicts_ratings:
            key = (self.name, self.params.among, self.params.half_life)
            return ask.product(nearest, data.remember(key, lambda: self._votes(rows)), dense=True)
        stars = rows.ratings[:, ask.candidates]
        return (nearest @ stars).multiply((nearest @ _ones(stars)).power(-1))

    def neighbours(self, data: sdk.Dataset, ask: sdk.Ask) -> sdk.Matrix:
        """Questions by people: the similarity of each question's nearest, never the asker."""
        if self.params.similarity == "co-rated":
            found = self._co_rated(ask.history, self._rows(data))
        else:
            key = (self.name, self.params.among, self.params.shrinkage, self.params.half_life, "by")
            rarity, by_item = data.remember(key, lambda: self._index(self._rows(data)))
            asking = sdk.unit_rows(sdk.scaled(ask.history.weights, columns=rarity))
            found = sdk.product(asking, by_item, self.params.neighbours + 1)
        if ask.people is not None and self.params.among == "people":
            found.data *= found.indices != np.repeat(ask.people, np.diff(found.indptr))
        return sdk.keep_top(found, self.params.neighbours)

    def explain(
        self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask, rows: np.ndarray, items: np.ndarray
    ) -> list[sdk.Reason]:
        if self.params.among == "people" or not ask.goal.about_items:
            return [sdk.Reason(self.reason)] * len(rows)
        anchors = ask.strongest(rows, items, lambda a, b: data.shared(a)[np.arange(len(a)), b])
        reason = cache(lambda a: sdk.Reason(BOUGHT_WITH if a >= 0 else self.reason, a))
        return list(map(reason, anchors.tolist()))

    def _rows(self, data: sdk.Dataset) -> sdk.History:
        return data.people if self.params.among == "people" else data.orders

    def _votes(self, rows: sdk.History) -> sdk.Matrix:
        return rows.aged(self.params.half_life).weights

    def _index(self, rows: sdk.History) -> tuple[np.ndarray, sdk.Matrix]:
        """Each item's rarity, and items by people. A short history is padded with doubt."""
        rarity = np.sqrt(np.log1p(len(rows) / np.maximum(rows.touched.sum(axis=0), 1)))
        weights = sdk.scaled(rows.weights, columns=rarity)
        doubt = self.params.shrinkage * np.mean(weights.data**2) if weights.nnz else 1
        length = np.sqrt(weights.multiply(weights).sum(axis=1) + doubt + 1e-9)
        by_item = sdk.scaled(weights, rows=1 / length).T.tocsr()
        crowded = sdk.scaled(by_item, rows=np.diff(by_item.indptr) > SHOPPERS_BY_ITEM)
        crowded.eliminate_zeros()
        liking, disliking = (sdk.keep_top(side, SHOPPERS_BY_ITEM) for side in (crowded, -crowded))
        return rarity, by_item - crowded + liking - disliking

    def _co_rated(self, asking: sdk.History, rows: sdk.History) -> sdk.Matrix:
        theirs = rows.ratings.T.tocsr()
        rated, squared = _ones(theirs), theirs.power(2)
        step, found = max(1, CO_RATED_CELLS // max(len(rows), 1)), []
        for start in range(0, max(len(asking), 1), step):
            mine = asking.ratings[start : start + step]
            lengths = (mine.power(2) @ rated).multiply(_ones(mine) @ squared)
            trust = _ones(mine) @ rated
            trust.data /= trust.data + self.params.shrinkage
            cosine = (mine @ theirs).multiply(lengths.power(-0.5)).multiply(trust)
            found.append(sdk.keep_top(cosine, self.params.neighbours + 1))
        return sp.vstack(found, format="csr")


def _ones(matrix: sdk.Matrix) -> sdk.Matrix:
    return (matrix != 0).astype(np.float32)


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [UserCF]
