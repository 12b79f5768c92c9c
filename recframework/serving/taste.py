"""All that is personal in ranking: what each of a person's events counts for, and what their
list owes them whatever a blend has learned."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from recframework.conf import kind_weights
from recframework.core import kinds
from recframework.core.rows import Row
from recframework.core.signals import FADES
from recframework.core.table import ScopeTable
from recframework.serving.question import PastEvent, PersonHistory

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
AGAINST = -0.08  # a fit below this: the item is like what the person turned down


def likings(person: PersonHistory, top_rating: float) -> list[tuple[PastEvent, float]]:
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

    def __init__(self, person: PersonHistory, table: ScopeTable, top_rating: float) -> None:
        self.person, self.table = person, table
        found = likings(person, top_rating)
        positions = table.find([event.number for event, _ in found]).tolist()
        self.likings = [
            pair for pair, at in zip(found, positions, strict=True) if at or not pair[0].number
        ]
        self.recent = [pair for pair in self.likings if pair[1] > 0][:RECENT_EVENTS]
        # For each event with an item: where that is in the table, and what it says of a taste.
        # A verdict against does not fade.
        self.events = [event for event, _ in self.likings if event.number]
        self.positions = [at for at in positions if at]
        self.weights = [
            min(w, w * 0.5 ** (e.age / TASTE_DAYS)) for e, w in self.likings if e.number
        ]

    def since(self, upto: int) -> Iterator[tuple[PastEvent, list[float]]]:
        """The recent events that are news to a row which knows those `upto` that id, each with
        its weight under each fade. One that is older than what the row knows is no news; a visit
        that is going on is, even if a build has come between."""
        known = next((event.age for event in self.person.events if event.id <= upto), math.inf)
        step, moment = -1, None
        for event, weight in self.recent:
            left = 0.5 ** ((event.age - self.recent[0][0].age) / RECENT_DAYS)
            if event.ongoing or (event.id > upto and event.age <= known and left > NEGLIGIBLE):
                step, moment = step + (event.age != moment), event.age
                fades = (rate**step * (kind in (None, event.kind)) for rate, kind in FADES.values())
                yield event, [weight * left * fade for fade in fades]

    def has_turned_against(self, row: Row) -> bool:
        """Whether the row rests on what they have turned down since it was made."""
        against = [e.number for e, weight in self.likings if weight < 0 and e.id > row.upto]
        return bool(against) and (not self.recent or bool(np.isin(row.anchors, against).any()))

    def fit(self, positions: np.ndarray) -> np.ndarray:
        """How much these items share with the history; negative if with what counts against."""
        return self.table.dots(self.profile, positions)

    @property
    def is_marked(self) -> bool:
        """Whether they keep to one kind of product or turned some down. Few do."""
        is_known = bool(self.events and self.table.features.size)
        return is_known and (self._focus is not None or min(self.weights) < 0)

    def reorder(self, ranked: np.ndarray, learned: bool) -> np.ndarray:
        """The order in which to show these positions, which come best first."""
        order = np.arange(len(ranked))
        if not (len(ranked) and self.is_marked):
            return order
        if self._focus is not None:
            order = _mostly(self.table.dots(self._focus, ranked), 0 if learned else LEAST_FIT)
        if min(self.weights) < 0:
            order = order[(self.fit(ranked[order]) < AGAINST).argsort(kind="stable")]
        return order

    @cached_property
    def bought_families(self) -> set[int]:
        """The families of which their latest order gave them their only one."""
        pairs = zip(self.events, self.table.families.take(self.positions).tolist(), strict=True)
        bought = [(e, family) for e, family in pairs if family and e.kind == "purchase"]
        latest = next((e.age for e in self.events if e.kind == "purchase"), None)
        owned = [*{e.number: family for e, family in bought}.values()]
        return {family for e, family in bought if e.age == latest and owned.count(family) == 1}

    @cached_property
    def _focus(self) -> np.ndarray | None:
        """The profile's share in the features that most of the history has, its latest item too."""
        liked = [max(weight, 0) for weight in self.weights]
        browsed = any(w and e.kind != "purchase" for e, w in zip(self.events, liked, strict=True))
        if not browsed and sum(liked) <= PURCHASES_FOR_A_TASTE - 1:
            return None
        features = self.table.features.take(self.positions, 0)
        latest = features[next(at for at, weight in enumerate(liked) if weight)]
        having = np.bincount(features.ravel(), np.repeat(liked, features.shape[1])).take(latest)
        kept = latest[(having >= FOCUS * sum(liked)) & self.table.telling.take(latest)]
        if not len(kept):
            return None
        focus = np.zeros_like(self.profile)
        focus[kept] = self.profile[kept]
        return focus

    @cached_property
    def profile(self) -> np.ndarray:
        return self.table.profile(self.positions, self.weights)


def _mostly(fit: np.ndarray, least: float) -> np.ndarray:
    """An order in which each result that does not fit waits until enough that do have gone."""
    fits = (fit > 0) & (fit >= least * fit.max())
    before = fits.cumsum()
    waiting = np.maximum(before, ON_TASTE_FOR_EACH_OTHER * (~fits).cumsum()) + 0.5
    return np.where(fits, before, waiting).argsort(kind="stable")
