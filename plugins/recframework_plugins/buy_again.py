"""What is due to be bought again, learned from when this shop's customers came back for what."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recframework import sdk
from recframework_plugins.rebuying import Owned
from recframework_plugins.recently_viewed import RecentlyViewed

CUTS, EARLIER_CUT = 8, 0.85  # of history to learn from, and what each earlier one counts for
MOST_EVENTS, FEWEST_REBUYS = 400_000, 500
LEAST_RATE = 0.04  # of a product's buyers came back for it
TOO_SOON, TOO_SOON_DAYS = 0.3, 3  # a share of the usual gap, and at least so long


class Lesson(NamedTuple):
    """What people had at one cut, and which of it they bought again soon after."""

    features: np.ndarray
    rebought: np.ndarray
    early: np.ndarray
    person: np.ndarray
    weight: np.ndarray


class BuyAgain(sdk.Recommender):
    """What a person bought before and is due to buy again. Its placement must allow repeats."""

    name = "buy-again"
    reason = sdk.gettext_noop("Buy it again")
    goals = {sdk.Goal.PERSONAL, sdk.Goal.BUY_AGAIN}
    refits = owned_only = True

    class Params(sdk.Params):
        half_life: float = sdk.Field(
            180,
            gt=0,
            description="With few repeats to learn from: days until a purchase counts half",
        )

    def fit(self, data: sdk.Dataset) -> sdk.State:
        bought, width = _purchases(data.people), len(data.items)
        owned = Owned.of(bought)
        state = {"habits": owned.habits(width), "weights": np.zeros(0), "waits": np.array(True)}
        if (owned.times - 1).sum() < FEWEST_REBUYS:
            return state
        every = -(-len(bought) // MOST_EVENTS)
        days = float(np.clip(owned.usual_gap / 4, 7, 30))
        lessons = _lessons(bought[bought.person % every == 0], days, width)
        lesson = Lesson(*map(np.concatenate, zip(*lessons, strict=True)))
        if lesson.rebought.sum() >= FEWEST_REBUYS:
            # A wholesaler's customers reorder within days. In most shops that is too soon.
            early = lesson.rebought[lesson.early].sum() / max(lesson.early.sum(), 1)
            state |= {"weights": _fitted(lesson), "waits": np.array(early < lesson.rebought.mean())}
        return state

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        owned, habits = Owned.of(_purchases(ask.history)), state["habits"]
        rate = habits[0, owned.item]
        if len(state["weights"]) and len(rate):
            merit = owned.features(habits) @ state["weights"]
            best = np.full(len(ask), -np.inf)
            np.maximum.at(best, owned.row, merit)
            chance = np.exp((merit - best[owned.row]).clip(-10))
        else:
            due = np.minimum((owned.since + 1) / (owned.gap(habits) + 1), 1)
            chance = (
                owned.times * (rate + 0.05) * due * sdk.fading(owned.since, self.params.half_life)
            )
        chance *= (rate >= LEAST_RATE) | (owned.times > 1)  # hardly anybody buys a second sofa
        chance *= ~(state["waits"] & data.dated & _is_early(owned, habits))
        scores = sdk.sparse(chance, owned.row, owned.item, ask.history.shape)
        return scores.multiply(ask.history.weights > 0).tocsr()[:, ask.candidates]


def _purchases(history: sdk.History) -> sdk.Events:
    return history.events[history.events.of("purchase")]


def _is_early(owned: Owned, habits: np.ndarray) -> np.ndarray:
    return owned.since < np.maximum(TOO_SOON * owned.gap(habits), TOO_SOON_DAYS)


def _lessons(bought: sdk.Events, days: float, width: int) -> Iterator[Lesson]:
    """Only of people who bought something again, since we order a list and do not time it."""
    for step in range(CUTS):
        owned = Owned.of(bought, cut := (step + 1) * days)
        soon, habits = bought[(bought.age < cut) & (bought.age >= cut - days)], owned.habits(width)
        rebought = np.isin(
            *(
                who.astype(np.int64) << 32 | item
                for who, item in ((owned.row, owned.item), (soon.person, soon.item))
            )
        )
        count = np.bincount(owned.row, rebought)[owned.row]
        weight = EARLIER_CUT**step / np.sqrt(count.clip(1))
        person = owned.row.astype(np.int64) * CUTS + step
        columns = owned.features(habits), rebought, _is_early(owned, habits), person, weight
        yield Lesson(*(column[count > 0] for column in columns))


def _fitted(lesson: Lesson) -> np.ndarray:
    """The weights of a softmax over each person's own products."""
    from scipy.optimize import minimize  # not at the top: system checks load every plugin

    spread = lesson.features.std(axis=0) + 1e-3
    features = (lesson.features - lesson.features.mean(axis=0)) / spread
    is_start = np.diff(lesson.person, prepend=-1) != 0
    starts, person = np.flatnonzero(is_start), np.cumsum(is_start) - 1
    wanted = lesson.rebought * lesson.weight / (lesson.rebought @ lesson.weight)
    total, ridge = np.bincount(person, wanted)[person], 1 / lesson.rebought.sum()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        merit = features @ weights.astype(np.float32)
        odds = np.exp(merit - np.maximum.reduceat(merit, starts)[person])
        chance = odds / np.bincount(person, odds)[person]
        slope = (chance * total - wanted).astype(np.float32) @ features
        return ridge * weights @ weights - wanted @ np.log(
            chance + 1e-12
        ), slope + 2 * ridge * weights

    start = np.zeros(features.shape[1])
    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 40}).x / spread


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [BuyAgain, RecentlyViewed]
