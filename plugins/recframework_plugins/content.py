"""Content-based recommendation."""

from functools import cache
from itertools import pairwise

import numpy as np

from recframework import sdk

NEAREST = 150
FOR_SHOPPER = sdk.gettext_noop("Like {item}"), sdk.gettext_noop("Like {item}: {words}")
FOR_AUDIENCE = (
    sdk.gettext_noop("Showed interest in {item}"),
    sdk.gettext_noop("Showed interest in {item}: {words}"),
)


class Content(sdk.Recommender):
    """Products whose words and attributes resemble what a person showed interest in."""

    name = "content"
    reason = sdk.gettext_noop("Similar to what you looked at")
    goals = {sdk.Goal.ALIKE, sdk.Goal.PERSONAL, sdk.Goal.AUDIENCE}
    new_items = True

    class Params(sdk.Params):
        half_life: float = sdk.Field(
            120, gt=0, description="Days after which an interest counts half as much"
        )

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        weights, vectors = ask.history.faded(self.params.half_life).weights, data.items.vectors
        if ask.goal == sdk.Goal.AUDIENCE:
            # People are compared here, and ten fitting purchases say more than one: no cosine.
            return weights @ (vectors @ vectors[ask.candidates].T)
        return data.items.similar(sdk.unit_rows(weights @ vectors), NEAREST, ask.candidates)

    def explain(
        self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask, rows: np.ndarray, items: np.ndarray
    ) -> list[sdk.Reason]:
        vectors = data.items.vectors
        anchors = ask.strongest(rows, items, lambda a, b: vectors[a].multiply(vectors[b]).sum(1))
        shared = sdk.scaled(vectors[anchors].multiply(vectors[items]), columns=data.items.nameable)
        # "Teapots" and "teapot" may both be features, so a third stands by.
        best = sdk.keep_top(shared, 3)
        row = np.repeat(np.arange(len(rows)), np.diff(best.indptr))
        features = best.indices[np.lexsort((best.indices, -best.data, row))].tolist()
        plain, in_words = FOR_AUDIENCE if ask.goal == sdk.Goal.AUDIENCE else FOR_SHOPPER

        @cache
        def words(*columns: int) -> tuple[str, ...]:
            labels = [data.items.features[column].label for column in columns]
            distinct = {label.lower().removesuffix("s"): label for label in labels}
            return tuple(distinct.values())[:2]

        reasons = []
        for anchor, (start, end) in zip(
            anchors.tolist(), pairwise(best.indptr.tolist()), strict=True
        ):
            if anchor < 0:
                reasons.append(sdk.Reason(self.reason))
            else:
                named = words(*features[start:end])
                reasons.append(sdk.Reason(in_words if named else plain, anchor, named))
        return reasons


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [Content]
