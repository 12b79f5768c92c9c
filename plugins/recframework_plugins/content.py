"""Content-based recommendation."""

from dataclasses import replace
from functools import cache, lru_cache
from itertools import starmap

import numpy as np

from recframework import sdk
from recframework_plugins import likeness

NEAREST = 120
FOR_SHOPPER = sdk.gettext_noop("Like {item}"), sdk.gettext_noop("Like {item}: {words}")
FOR_AUDIENCE = (
    sdk.gettext_noop("Showed interest in {item}"),
    sdk.gettext_noop("Showed interest in {item}: {words}"),
)
for wordless, in_words in (FOR_SHOPPER, FOR_AUDIENCE):
    sdk.claim(in_words, otherwise=wordless)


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
        learn: bool = sdk.Field(
            True, description="For similar items, weigh each word and attribute by what people do"
        )

    def fit(self, data: sdk.Dataset) -> sdk.State:
        return likeness.learned(
            data if self.params.learn else replace(data, events=data.events[:0])
        )

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        items = _weighed(data, state, ask)
        half_life, vectors = self.params.half_life, items.vectors
        if ask.goal == sdk.Goal.AUDIENCE:
            # People are compared here. Ten fitting purchases say more than one, so no cosine;
            # and last week's say more than last year's, even if they were that person's latest.
            events = ask.history.events
            faded = events.weight * ask.history.fade * sdk.fading(events.age, half_life)
            weights = sdk.sparse(faded, events.person, events.item, ask.history.shape)
            had = np.unique(events.item)
            alike = sdk.dense_product(vectors[had], vectors[ask.candidates].T)
            alike *= abs(alike)  # one close match beats many vague ones
            return weights[:, had] @ alike
        profiles = sdk.unit_rows(ask.history.faded(half_life).weights @ vectors)
        top = NEAREST + ask.spare // 2
        scores = items.similar(profiles, top, ask.candidates, dense=True)
        if ask.goal != sdk.Goal.ALIKE:
            return scores
        # A price or a colour alone makes nothing alike, unless it is all that is known of an item.
        described = sdk.scaled(profiles, columns=~state["incidental"])
        described.eliminate_zeros()
        described += sdk.scaled(profiles, rows=np.diff(described.indptr) == 0)
        if isinstance(scores, np.ndarray):
            shared = items.similar(described, top, ask.candidates, dense=True) > 0
            return shared * scores
        rows, found = scores.tocoo().row, ask.candidates[scores.indices]
        scores.data *= items.dots(described, rows, found) > 0
        return scores

    def explain(
        self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask, rows: np.ndarray, items: np.ndarray
    ) -> list[sdk.Reason]:
        vectors = _weighed(data, state, ask).vectors
        anchors = ask.strongest(rows, items, lambda a, b: vectors[a].multiply(vectors[b]).sum(1))
        shared = sdk.scaled(vectors[anchors].multiply(vectors[items]), columns=data.items.nameable)
        # "Teapots" and "teapot" may both be features, so a third stands by.
        strongest = sdk.best(shared, len(rows), 3).tolist()
        plain, in_words = FOR_AUDIENCE if ask.goal == sdk.Goal.AUDIENCE else FOR_SHOPPER

        @cache
        def words(*columns: int) -> tuple[str, ...]:
            said: list[str] = []
            for label in (data.items.features[column].label for column in columns if column >= 0):
                if len(said) < 2 and not (said and _overlap(said[0], label)):
                    said.append(label)
            return tuple(said)

        return [
            sdk.Reason(in_words if named else plain, anchor, named)
            if anchor >= 0
            else sdk.Reason(self.reason)
            for anchor, named in zip(anchors.tolist(), starmap(words, strongest), strict=True)
        ]


class BroadInterest(Content):
    """For audiences: how much of a person's history, old or new, has anything in common with it."""

    name = "broad-interest"
    goals = {sdk.Goal.AUDIENCE}

    class Params(sdk.Params):
        half_life: float = sdk.Field(
            360, gt=0, description="Days after which an interest counts half as much"
        )

    def fit(self, data: sdk.Dataset) -> sdk.State:
        return {}

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        vectors, had = data.items.vectors, np.unique(ask.history.events.item)
        alike = sdk.dense_product(vectors[had], vectors[ask.candidates].T)
        return ask.history.aged(self.params.half_life).weights[:, had] @ alike


def _overlap(label: str, other: str) -> bool:
    these, those = _stems(label), _stems(other)
    return these <= those or those <= these


@lru_cache(50_000)
def _stems(label: str) -> set[str]:
    return {word.removesuffix("s") for word in sdk.words(label)}


def _weighed(data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Items:
    """The features as behaviour weighs them. Other goals blend behaviour in by itself."""
    items, factors = data.items, state.get("factors", np.ones(0))
    if ask.goal != sdk.Goal.ALIKE or (factors == 1).all():
        return items
    return data.remember(
        (Content, factors.tobytes()),
        lambda: replace(items, vectors=sdk.unit_rows(sdk.scaled(items.vectors, columns=factors))),
    )


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [Content, BroadInterest]
