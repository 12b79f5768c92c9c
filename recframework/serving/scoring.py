"""The one function that scores a question from its stored rows. Learning replays history
through it, so a blend is fitted to just what it will be given."""

from dataclasses import dataclass

import numpy as np

from recframework.core.blend import shares
from recframework.core.goals import Owner
from recframework.core.signals import PROFILE, Inputs
from recframework.serving.recall import Evidence, Recalled

ITEM, PERSON, SHOP = Owner.ITEM, Owner.PERSON, Owner.SHOP


@dataclass(slots=True)
class Scored:
    """Candidates are columns, in order of position. The first is the table's blank."""

    positions: np.ndarray
    shares: np.ndarray  # signals by candidates, each as a share of its best
    scores: np.ndarray
    links: np.ndarray  # the column of each link of the rows, in the order of `Evidence.rows`
    also: np.ndarray  # the columns of `Evidence.also`


def score(evidence: Evidence) -> Scored:
    """Sum each signal over the rows, take it as a share of its best, and blend the signals."""
    layout = evidence.lists.layout
    inputs, table = layout.inputs[evidence.situation], evidence.table
    linked = table.find(np.concatenate([table.numbers[:1], *(r.items for r in evidence.rows)]))
    positions, columns = _distinct(np.concatenate([linked, evidence.also]), len(table.refs))
    links, live = columns[1 : len(linked)], inputs.places[ITEM]

    total = np.zeros((len(inputs.names), len(positions)), np.float32)
    if evidence.items:
        total[live] = _summed(evidence.items, inputs.columns[ITEM], inputs, links, len(positions))
    if person := evidence.person:
        own = links[len(links) - len(person) :]
        total[inputs.places[PERSON], own] = person.scores(inputs.columns[PERSON])
    if evidence.shop:
        total[inputs.places[SHOP]] = evidence.shop.scores.take(positions, 1).take(
            inputs.columns[SHOP], 0
        )
    if evidence.taste and PROFILE in inputs.names:
        total[-1] = evidence.taste.fit(positions)
    total[:, 0] = 0
    share = shares(total)
    if evidence.searches:
        # No plugin has scored a search's matches, so they speak through every item signal, as
        # much as the searches weigh among the events.
        after = sum(len(each.row) for each in evidence.items)
        only = np.zeros_like(inputs.fades)
        matches = _summed(evidence.searches, only, inputs, links[after:], len(positions))
        share[live] += _searches_part(evidence)[inputs.fades, None] * (
            shares(matches) - share[live]
        )
    scores = inputs.blend.apply(inputs.names, share)
    if not layout.hybrid:  # a plugin's own scores may mean something, such as stars
        scores *= total.max(initial=0) or 1
    return Scored(positions, share, scores, links, columns[len(linked) :])


def _distinct(positions: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with its inverse, which takes three times as long by sorting."""
    present, columns = np.zeros(size, bool), np.empty(size, np.int32)
    present[positions] = True
    [distinct] = present.nonzero()
    columns[distinct] = np.arange(len(distinct))
    return distinct, columns.take(positions)


def _summed(
    recalled: list[Recalled], stored: np.ndarray, inputs: Inputs, links: np.ndarray, width: int
) -> np.ndarray:
    """Item signals by candidates: these stored columns of the rows, each under its fade."""
    weights = np.array([each.weights for each in recalled], np.float32)[:, inputs.fades, None]
    parts = [each.row.scores(stored) * own for each, own in zip(recalled, weights, strict=True)]
    values = np.concatenate(parts, axis=1)
    cells = np.arange(0, len(stored) * width, width)[:, None] + links[: values.shape[1]]
    return np.bincount(cells.ravel(), values.ravel(), len(stored) * width).reshape(-1, width)


def _searches_part(evidence: Evidence) -> np.ndarray:
    """For each fade. A search counts once, however many terms it has."""
    latest = {each.query: each.weights for each in reversed(evidence.searches)}
    searches = np.sum(list(latest.values()), axis=0)
    others = np.sum([each.weights for each in evidence.items], axis=0)
    return searches / np.maximum(searches + others, 1e-30)
