"""Questions in blocks. A block never crosses a scope."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recframework.core import kinds
from recframework.core.goals import Goal
from recframework.engine.data.snapshot import Snapshot
from recframework.sdk import Ask, Events, History, Matrix

BLOCK = 256  # questions at once: no dense array is larger than this many times the items


@dataclass(frozen=True)
class Block:
    ask: Ask
    excluded: Matrix  # questions by candidates
    rows: np.ndarray  # where its questions are among all that were asked
    memo: dict[Any, Any] = field(default_factory=dict)  # shared by all that answer it


def item_histories(snapshot: Snapshot, carts: Sequence[Sequence[int]], goal: Goal) -> History:
    """An item is a history of one event, and a cart is a short history."""
    rows = np.repeat(np.arange(len(carts)), [len(cart) for cart in carts]).astype(np.int32)
    names, size = snapshot.data.events.kinds, len(rows)
    kind = names.index((*goal.traits.pairs, "purchase")[0])
    events = Events(
        person=rows,
        item=np.array([item for cart in carts for item in cart], np.int32),
        kind=np.full(size, kind, np.int16),
        weight=np.ones(size, np.float32),
        value=np.full(size, np.nan, np.float32),
        age=np.zeros(size, np.float32),
        basket=rows,
        kinds=names,
    )
    return History.of(events, rows, (len(carts), len(snapshot.data.items)))


def people_in(snapshot: Snapshot, *scopes: str) -> np.ndarray:
    """The people who can be asked about and have history in a scope, most recent first."""
    people = snapshot.data.people
    events = people.events
    found = np.unique(events.person[snapshot.item_table.within(*scopes)[events.item]])
    found = found[snapshot.visitors[found] > 0]
    return found[np.argsort(people.idle[found], kind="stable")]


def histories(snapshot: Snapshot, people: np.ndarray, *scopes: str) -> History:
    history = snapshot.data.people[people]
    history = history.where(snapshot.item_table.within(*scopes)[history.events.item])
    return history.weighed(np.where(history.events.of(*kinds.REFUSED), kinds.DISMISSAL, 1))


def settled(history: History, repeats: bool) -> Matrix:
    """People by items: what is never in their lists."""
    return history.where(history.events.of(*kinds.settled(repeats))).touched


def blocks(
    history: History,
    candidates: np.ndarray,
    goal: Goal,
    left_out: Matrix,
    people: np.ndarray | None = None,
) -> Iterator[Block]:
    for start in range(0, len(history), BLOCK):
        rows = np.arange(start, min(start + BLOCK, len(history)))
        ask = Ask(history[rows], candidates, goal, people=None if people is None else people[rows])
        yield Block(ask, left_out[rows][:, candidates], rows)


def audience_block(
    snapshot: Snapshot, people: np.ndarray, items: np.ndarray, *scopes: str
) -> Block:
    """An audience is many histories against few candidates; its answer is items by people."""
    ask = Ask(histories(snapshot, people, *scopes), items, Goal.AUDIENCE, people=people)
    excluded = settled(ask.history, repeats=False)[:, items]
    return Block(ask, excluded.T.tocsr(), np.arange(len(items)))
