"""Ask a recommender one question, in keys and sentences rather than arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from recframework.core.goals import Goal
from recframework.sdk.answers import checked, checked_reasons
from recframework.sdk.dataset import Ask, Dataset
from recframework.sdk.plugin import Reason, Recommender, State
from recframework.sdk.testing.shops import Deeds, Shop, history, item_numbers


class Result(NamedTuple):
    """An item's key or a person's name, with its score and its reason as a sentence."""

    key: str
    score: float
    reason: str


def scores(
    recommender: Recommender, data: Dataset, deeds: Deeds = "", *, goal: Goal | None = None
) -> dict[str, float]:
    """Fit, then give every item's score for one history, by key. Nothing is left out."""
    ask = _ask(recommender, data, deeds, goal)
    [row] = answer(recommender, data, recommender.fit(data), ask)
    return dict(zip(data.items.keys, row.tolist(), strict=True))


def recommend(
    recommender: Recommender,
    data: Dataset,
    deeds: Deeds = "",
    *,
    goal: Goal | None = None,
    n: int = 10,
) -> list[Result]:
    """Fit, then rank for one history, written as for the `people` of `shop`.

    As on a site, the history's own items and those without a positive score are left out, and
    ties go by key. The goal is personal, or else the first that the recommender has.
    """
    ask, state = _ask(recommender, data, deeds, goal), recommender.fit(data)
    [row] = answer(recommender, data, state, ask)
    row[ask.history.events.item] = 0
    best = _best(row, data.items.keys, n)
    reasons = explained(recommender, data, state, ask, np.zeros(len(best), int), best)
    said = [worded(reason, data) for reason in reasons]
    return [Result(data.items.keys[i], float(row[i]), said[k]) for k, i in enumerate(best)]


def audience(
    recommender: Recommender, data: Shop, item: str | Mapping[str, Any], *, m: int = 100
) -> list[Result]:
    """Fit, then rank the shop's named people for one item: a key, or a dict of attributes for
    an item that arrives after the fit."""
    state = recommender.fit(data)
    if not isinstance(item, str):
        data, item = data.adding({"(new)": {"title": "", **item}}), "(new)"
    candidates = np.array(item_numbers(data.items, [item]))
    people = np.arange(min(len(data.names), len(data.people)))
    ask = Ask(data.people[people], candidates, Goal.AUDIENCE, people=people)
    column = answer(recommender, data, state, ask)[:, 0]
    best = _best(column, list(data.names), m)
    reasons = explained(recommender, data, state, ask, best, candidates.repeat(len(best)))
    said = [worded(reason, data) for reason in reasons]
    return [Result(data.names[p], float(column[p]), said[k]) for k, p in enumerate(best)]


def answer(recommender: Recommender, data: Dataset, state: State, ask: Ask) -> np.ndarray:
    """The recommender's scores as the engine accepts them, dense."""
    given: Any = checked(recommender.score(data, state, ask), ask)
    dense = given.toarray() if sp.issparse(given) else given
    return np.broadcast_to(dense, (len(ask), len(ask.candidates))).copy()


def worded(reason: Reason, data: Dataset) -> str:
    title = data.items.titles[reason.item] if reason.item >= 0 else ""
    return reason.text.replace("{item}", title).replace("{words}", ", ".join(reason.words))


def _ask(recommender: Recommender, data: Dataset, deeds: Deeds, goal: Goal | None) -> Ask:
    goal = goal or next((g for g in (Goal.PERSONAL, *Goal) if g in recommender.goals), None)
    return Ask(history(data, deeds), np.arange(len(data.items)), Goal(goal or Goal.PERSONAL))


def _best(values: np.ndarray, keys: list[str], count: int) -> np.ndarray:
    ranked = sorted(np.flatnonzero(values > 0), key=lambda k: (-values[k], keys[k]))
    return np.array(ranked[:count], int)


def explained(
    recommender: Recommender,
    data: Dataset,
    state: State,
    ask: Ask,
    rows: np.ndarray,
    items: np.ndarray,
) -> Sequence[Reason]:
    reasons = recommender.explain(data, state, ask, rows, items) if len(rows) else []
    return checked_reasons(reasons, len(rows), len(data.items))
