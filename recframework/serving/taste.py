"""All that is personal in ranking: what each of a person's events counts for, and what their
list owes them whatever a blend has learned."""

from collections import Counter
from functools import cached_property

import numpy as np

from recframework.conf import kind_weights
from recframework.core import kinds
from recframework.core.signals import FADES
from recframework.core.table import ScopeTable
from recframework.serving.question import Event, Person

RECENT_EVENTS = 12  # whose items' rows are read
RECENT_DAYS = 30  # before a person's latest event, at which another counts half as recent
TASTE_DAYS = 120  # the same towards a taste
NEGLIGIBLE = 0.01
FOCUS = 0.8  # of a history has one feature, such as "bicycles", for that to be its taste
PURCHASES_FOR_A_TASTE = 3  # one spoon bought is a need met, not a taste for spoons
ON_TASTE_FOR_EACH_OTHER = 2
# Of the best candidate's fit, for one to be on taste. A blend that was learned knows which of a
# taste's features matter, so there any will do.
LEAST_FIT = 0.4
AGAINST = -0.15  # a fit below this: the item is like what the person turned down
NEW_FIT = 0.15  # the least cosine between a new product and the history, for it to get room

_RATES = np.array([rate for rate, _ in FADES.values()])


def likings(person: Person, top_rating: float) -> list[tuple[Event, float]]:
    """What each event says for or against its item, newest first. The latest rating or dislike
    of an item overrules all else that the person did with it."""
    weights, events = kind_weights(), person.events
    verdicts = {e.number: e for e in reversed(events) if e.kind in kinds.VERDICTS}
    found = []
    for event in events:
        if verdicts.get(event.number, event) is event:
            weight = weights.get(event.kind, 0)
            if event.kind in kinds.REFUSED:
                weight *= kinds.DISMISSAL
            elif event.kind == "rating" and event.value is not None:
                weight *= kinds.liking(event.value, top_rating)
            found.append((event, weight))
    return found


class Taste:
    """A person's history within one scope."""

    def __init__(self, person: Person, table: ScopeTable, top_rating: float) -> None:
        self.person, self.table = person, table
        found = likings(person, top_rating)
        positions = table.find([event.number for event, _ in found])
        pairs = zip(found, positions.tolist(), strict=True)
        self.likings = [pair for pair, position in pairs if position or pair[0].query]
        self.positions = positions[positions > 0]
        self.weights = np.array(
            [weight * 0.5 ** (event.age / TASTE_DAYS) for event, weight in found], np.float32
        )[positions > 0]
        self.events = [event for event, _ in self.likings if event.number]
        self.recent = [pair for pair in self.likings if pair[1] > 0][:RECENT_EVENTS]

    def since(self, upto: int) -> tuple[list[Event], np.ndarray]:
        """The recent events that a row which knows those `upto` that id does not, and their
        weights by fades. One that is older than what the row knows is no news."""
        known = next((event.age for event in self.person.events if event.id <= upto), np.inf)
        events, weights, steps = list[Event](), [], list[int]()
        for event, weight in self.recent:
            left = 0.5 ** ((event.age - self.recent[0][0].age) / RECENT_DAYS)
            if event.id > upto and event.age <= known and left > NEGLIGIBLE:
                steps.append(steps[-1] + (event.age != events[-1].age) if events else 0)
                weights.append(
                    [weight * left * (k in (None, event.kind)) for _, k in FADES.values()]
                )
                events.append(event)
        faded = np.reshape(weights, (-1, len(FADES))) * _RATES ** np.array(steps)[:, None]
        return events, faded.astype(np.float32)

    def fit(self, positions: np.ndarray) -> np.ndarray:
        """How much these items share with the history; negative if with what counts against."""
        return self._dots(self._profile, positions)

    def reorder(self, ranked: np.ndarray, learned: bool, new_every: int = 0) -> np.ndarray:
        """The order in which to show these positions, which come best first."""
        if not (len(ranked) and len(self.positions) and len(self.table.telling)):
            return np.arange(len(ranked))
        turns = self._turns(ranked, 0 if learned else LEAST_FIT)
        if self.weights.min() < 0:
            turns[self.fit(ranked) < AGAINST] += 3 * len(ranked)
        order = turns.argsort(kind="stable")
        return order[self._with_room_for_new(ranked[order], new_every)] if new_every else order

    @cached_property
    def bought_families(self) -> set[int]:
        """The families of which their latest order gave them their only one."""
        families = self.table.families[self.positions].tolist()
        pairs = zip(self.events, families, strict=True)
        bought = [(e.age, family, e.number) for e, family in pairs if e.kind == "purchase"]
        owned = Counter(family for family, _ in {each[1:] for each in bought})
        return {family for age, family, _ in bought if age == bought[0][0] and owned[family] == 1}

    def _turns(self, ranked: np.ndarray, least_fit: float) -> np.ndarray:
        """Who has kept to one kind of product sees mostly that: each other result waits until
        enough fitting ones have gone before it."""
        if (focus := self._focus()) is None:
            return np.arange(len(ranked), dtype=float)
        fit = self._dots(focus, ranked)
        fits = (fit > 0) & (fit >= least_fit * fit.max())
        before = fits.cumsum()
        return np.where(
            fits, before, np.maximum(before, ON_TASTE_FOR_EACH_OTHER * (~fits).cumsum()) + 0.5
        )

    def _focus(self) -> np.ndarray | None:
        """The profile's share in the features that most of the history has, its latest item too."""
        liked = np.flatnonzero(self.weights > 0)
        browsed = any(self.events[at].kind != "purchase" for at in liked)
        if not browsed and self.weights[liked].sum() <= PURCHASES_FOR_A_TASTE - 1:
            return None
        features, strengths = self._features
        weights, latest = self.weights[liked], features[liked[0]][strengths[liked[0]] > 0]
        having = np.bincount(
            features[liked].ravel(), ((strengths[liked] > 0) * weights[:, None]).ravel()
        )
        kept = latest[(having[latest] >= FOCUS * weights.sum()) & self.table.telling[latest]]
        if not len(kept):
            return None
        focus = np.zeros_like(self._profile)
        focus[kept] = self._profile[kept]
        return focus

    def _with_room_for_new(self, ranked: np.ndarray, every: int) -> np.ndarray:
        """An order that lifts a fitting new product into each stretch of `every` places."""
        turns = np.arange(len(ranked), dtype=float)
        if len(new := np.flatnonzero(self.table.new[ranked])):
            new = new[self.fit(ranked[new]) >= NEW_FIT * np.linalg.norm(self._profile)]
            turns[new] = np.minimum(new, (every - 1) * np.arange(1, len(new) + 1) - 0.5)
        return turns.argsort(kind="stable")

    @cached_property
    def _features(self) -> tuple[np.ndarray, np.ndarray]:
        table = self.table
        return table.features[self.positions], table.strengths[self.positions].astype(np.float32)

    @cached_property
    def _profile(self) -> np.ndarray:
        features, strengths = self._features
        profile = np.zeros(max(len(self.table.telling), 1), np.float32)
        np.add.at(profile, features.ravel(), (strengths * self.weights[:, None]).ravel())
        return profile

    def _dots(self, vector: np.ndarray, positions: np.ndarray) -> np.ndarray:
        features, strengths = (
            a.take(positions, 0) for a in (self.table.features, self.table.strengths)
        )
        return np.einsum("if,if->i", vector.take(features), strengths.astype(np.float32))
