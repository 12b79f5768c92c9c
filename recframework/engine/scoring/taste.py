"""What a hybrid's personal lists owe the person, whatever the blend has learned."""

from itertools import pairwise

import numpy as np

from recframework.engine.data.snapshot import Snapshot
from recframework.sdk import Ask, Items, Matrix, scaled, sparse, unit_rows

FOCUS = 0.8  # of a history has one feature, such as "bicycles", for that to be its taste
PURCHASES_FOR_A_TASTE = 3  # one spoon bought is a need met, not a taste for spoons
TASTE_DAYS = 120  # after which an event counts half as much towards a taste
ON_TASTE_FOR_EACH_OTHER = 2
NEW_DAYS = 60
NEW_FIT = 0.15  # the least cosine with the person's history
NEW_RESULTS = 3


def with_own_taste(snapshot: Snapshot, ask: Ask, columns: np.ndarray) -> np.ndarray:
    """Reorder ranked columns so that who has kept to one kind of product sees mostly that."""
    data, history = snapshot.data, ask.history.faded(TASTE_DAYS)
    vectors = data.items.vectors
    has = data.remember("has feature", lambda: (vectors > 0).astype(np.float32))
    named = data.remember("tells apart", lambda: _kinds_of_product(data.items, has))
    focus = scaled(
        (history.shares() @ has >= FOCUS).multiply(history.shares() @ vectors), columns=named
    )
    events = history.events
    browsed = np.bincount(events.person, events.weight * ~events.of("purchase"), len(ask)) > 0
    settled = browsed | (history.liked.sum(axis=1) > PURCHASES_FOR_A_TASTE - 1)
    rows = np.flatnonzero(settled & (focus.sum(axis=1) > 0))
    if not (len(rows) and columns.size):
        return columns
    own = columns[rows]
    row, place = np.nonzero(own >= 0)
    fit = np.zeros(own.shape, np.float32)
    fit[row, place] = data.items.dots(focus[rows], row, ask.candidates[own[row, place]])
    fits = (fit > 0) & (fit >= 0.4 * fit.max(axis=1, keepdims=True))
    # Each other result waits until enough fitting ones have gone before it.
    before = np.cumsum(fits, axis=1)
    turn = np.maximum(before, ON_TASTE_FOR_EACH_OTHER * np.cumsum(~fits, axis=1)) + 0.5
    order = np.argsort(
        np.where(own < 0, np.inf, np.where(fits, before, turn)), axis=1, kind="stable"
    )
    columns = columns.copy()
    columns[rows] = np.take_along_axis(own, order, axis=1)
    return columns


def _kinds_of_product(items: Items, has: Matrix) -> np.ndarray:
    """A mask of the features that can be a taste: not a price band, nor what most products have."""
    return ~items.numeric & (has.sum(axis=0) <= 0.7 * len(items))


def new_products(snapshot: Snapshot, ask: Ask, columns: np.ndarray) -> np.ndarray:
    """A mask of the best few among ranked columns that are newly listed, unsold and fitting."""
    data = snapshot.data
    new = (np.isnan(data.first_sold) & (data.items.added <= NEW_DAYS))[ask.candidates]
    mask = new[columns] & (columns >= 0)
    if mask.any():
        profiles = unit_rows(ask.history.faded(TASTE_DAYS).weights @ data.items.vectors)
        items = ask.candidates[columns[mask]]
        mask[mask] = data.items.dots(profiles, np.nonzero(mask)[0], items) >= NEW_FIT
    return mask & (np.cumsum(mask, axis=1) <= NEW_RESULTS)


def sated(snapshot: Snapshot, ask: Ask) -> list[list[int]]:
    """For each person, the families that their latest order gave them their only one of."""
    bought = ask.history.where(ask.history.events.of("purchase"))
    families = snapshot.shelf.families
    members = np.flatnonzero(families)
    family = sparse(1, members, families[members], (len(families), families.max(initial=0) + 1))
    owned, latest = (part.touched @ family for part in (bought, bought.where(bought.steps == 0)))
    found = (owned == 1).multiply(latest).tocsr().sorted_indices()
    return [found.indices[start:end].tolist() for start, end in pairwise(found.indptr)]
