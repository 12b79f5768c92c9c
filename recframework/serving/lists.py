"""One strategy's stored rows, and what a process keeps of them between requests."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from recframework.core.blend import shares
from recframework.core.goals import Goal, Owner
from recframework.core.lists import scope_subject
from recframework.core.manifest import Entry
from recframework.core.rows import Row, Why
from recframework.core.signals import Layout
from recframework.core.table import ScopeTable
from recframework.serving.question import Store

SHOP_CANDIDATES = 50  # that a hybrid's parts for the whole shop add to those of its other rows


@dataclass(frozen=True)
class ShopRow:
    """The signals that are the same for every question, by position in the scope's table."""

    scores: np.ndarray  # signals by positions
    best: np.ndarray  # the positions that it puts forward
    reasons: dict[int, Why]  # for those


@dataclass(frozen=True)
class Lists:
    """One strategy's lists for one goal."""

    strategy: str
    heading: str
    goal: Goal
    entry: Entry
    is_stand_in: bool = False  # for those of the placement's new strategy, which has none yet
    kept: dict[Any, Any] = field(default_factory=dict)  # shared by the placements that show it

    @property
    def sets(self) -> list[int]:
        return self.entry.sets

    @cached_property
    def layout(self) -> Layout:
        return Layout.from_json(self.entry.layout)

    def shop_row(self, store: Store, scope: str, table: ScopeTable) -> ShopRow | None:
        if (key := ("shop", scope)) not in self.kept:
            data = self.layout.signals[Owner.SHOP] and read_whole(store, self.sets, scope)
            self.kept[key] = self._aligned(Row(data), table) if data else None
        return self.kept[key]

    def _aligned(self, row: Row, table: ScopeTable) -> ShopRow:
        names, positions = self.layout.signals[Owner.SHOP], table.find(row.items)
        scores = np.zeros((len(names), len(table.refs)), np.float32)
        scores[:, positions] = row.scores(np.arange(len(names)))
        scores[:, 0] = 0
        proposing = [names.index(name) for name in self.layout.proposing]
        merit = shares(scores[proposing]).max(axis=0, initial=0)[positions]
        depth = self.goal.traits.depth if self.goal.is_constant else SHOP_CANDIDATES
        links = np.lexsort((positions, -merit))[: min(depth, np.count_nonzero(merit))]
        best = positions[links]
        return ShopRow(scores, best, dict(zip(best.tolist(), map(row.why, links), strict=True)))


def read_whole(store: Store, sets: list[int], scope: str) -> bytes:
    """What the first of these sets to have it holds for a whole scope, from its pieces."""
    for list_set in sets:
        pieces: list[bytes] = []
        for key in ((list_set, scope_subject(scope, piece)) for piece in count()):
            if not (piece := store.rows((), [key]).get(key)):
                break
            pieces.append(piece)
        if pieces:
            return b"".join(pieces)
    return b""
