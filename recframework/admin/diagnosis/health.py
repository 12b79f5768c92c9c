"""Faults in a catalogue that spoil content-based lists. Imports the engine."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from django.utils.translation import gettext_lazy as _

from recframework import sdk
from recframework.engine.data.snapshot import Snapshot

LARGEST_ORDER = 50  # a larger one is a wholesaler's, and says little about what belongs together
FEWEST_ORDERS = 5
MOST_VALUES = 500  # of an attribute whose tags are checked against orders
# An item strays when its peers spend at least this much of their company among themselves,
USUAL = 0.4
# it does so less than a quarter as much, and one other tag has at least this share.
RIVAL = 0.5

SAME = _("Every product has the same value.")
UNIQUE = _("No two products share a value.")


class Stray(NamedTuple):
    item: int
    attribute: str
    tagged: str
    company: str
    share: float
    orders: int


@dataclass(frozen=True)
class Findings:
    """Items are named by their ids."""

    featureless: list[int]
    silent: list[tuple[str, Any]]
    spellings: list[tuple[str, list[tuple[str, int]]]]
    strays: list[Stray]


def examine(snapshot: Snapshot) -> Findings:
    items, listed = snapshot.data.items, np.flatnonzero(snapshot.item_table.live)
    has = (items.vectors[listed] != 0).astype(np.int32)
    featureless = listed[has @ (has.sum(axis=0) > 1) == 0]
    silent = [
        (name, SAME)
        for name, values in items.numbers.items()
        if len(np.unique(values[listed][~np.isnan(values[listed])])) == 1
    ]
    spellings = []
    strays: list[Stray] = []
    for name, values in items.categories.items():
        tags, labels = items.one_hot(name)
        spread = tags[listed].sum(axis=0)
        if spread.max(initial=0) <= 1:
            silent.append((name, UNIQUE))
        elif np.isin(spread, (0, len(listed))).all():
            silent.append((name, SAME))
        elif len(labels) <= MOST_VALUES:
            strays += _strays(snapshot, name, tags, labels)
        variants = defaultdict(list)
        for value, count in Counter(
            value for item in listed for value in values[item]
        ).most_common():
            variants[sdk.fold(value)].append((value, count))
        spellings += [(name, group) for group in variants.values() if len(group) > 1]
    strays.sort(key=lambda stray: -stray.share * stray.orders**0.5)
    return Findings(snapshot.item_table.ids[featureless].tolist(), silent, spellings, strays)


def _strays(snapshot: Snapshot, name: str, tags: Any, labels: list[str]) -> Iterator[Stray]:
    """Items that are ordered with another tag, where their own tag's items keep together."""
    orders = snapshot.data.orders.touched
    sizes = orders.sum(axis=1)
    telling = np.flatnonzero((sizes > 1) & (sizes <= LARGEST_ORDER))
    orders, each = orders[telling], 1 / (sizes[telling] - 1)
    counts = orders.sum(axis=0)
    # Items by tags: the share of the other items in its orders that have each tag.
    weighted = sdk.scaled(orders, rows=each).T.tocsr()
    company = weighted @ (orders @ tags) - sdk.scaled(tags, rows=weighted.sum(axis=1))
    company = sdk.scaled(company.tocsr(), rows=1 / counts.clip(1))
    judged = (counts >= FEWEST_ORDERS) & snapshot.item_table.live & (tags.sum(axis=1) > 0)
    own, peers = company.multiply(tags).tocsr(), judged.astype(float) @ tags
    usual = judged.astype(float) @ own / peers.clip(1)
    expected = tags.multiply(usual).max(axis=1).toarray().ravel()
    at_home = own.max(axis=1).toarray().ravel()
    for item in np.flatnonzero(judged & (expected >= USUAL) & (at_home < expected / 4)):
        shares = company[[item]].toarray().ravel()
        if shares[rival := shares.argmax()] >= RIVAL:
            tagged = ", ".join(labels[column] for column in tags[[item]].indices)
            found = (labels[rival], float(shares[rival]), int(counts[item]))
            yield Stray(int(snapshot.item_table.ids[item]), name, tagged, *found)
