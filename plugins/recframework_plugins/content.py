"""Content-based recommendation."""

import numpy as np

from recframework import sdk

NEAREST = 150
LIKE = sdk.gettext_noop("Like {item}")
LIKE_IN_WORDS = sdk.gettext_noop("Like {item}: {words}")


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
        # One word can come from the title and from an attribute, so a third stands by.
        best = sdk.keep_top(shared, 3)
        row = np.repeat(np.arange(len(rows)), np.diff(best.indptr))
        labels = data.remember("labels", lambda: [f.label.lower() for f in data.items.features])
        words = [labels[f] for f in best.indices[np.lexsort((best.indices, -best.data, row))]]
        reasons = []
        for anchor, start, end in zip(anchors.tolist(), best.indptr, best.indptr[1:], strict=False):
            named = tuple(dict.fromkeys(words[start:end]))[:2]
            if anchor < 0:
                reasons.append(sdk.Reason(self.reason))
            else:
                reasons.append(sdk.Reason(LIKE_IN_WORDS if named else LIKE, anchor, named))
        return reasons


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [Content]
