"""History cut into a past and what came next. Learning and backtests ask the same questions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from recframework.core.goals import Goal
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.scoring import questions
from recframework.sdk import Events, History, Matrix, keep_top, scaled, sparse, without_diagonal

HELD_DAYS = 28
HELD_SHARE = 0.2  # at most; also the share that is held back at random from undated history
LIKED = 0.5  # the weight from which an event is a right answer: four stars, but not a view
LARGEST_ORDER = 50  # a larger one is a restock, not products that go together
LARGEST_CART = 5
COMPANIONS = 10  # right answers for "alike": what an item goes on to sell beside


@dataclass(frozen=True)
class Holdout:
    past: Snapshot
    future: Events
    days: float  # held back; 0 when history has no dates and was split at random


@dataclass(frozen=True)
class Quiz:
    """Questions in one scope, with their right answers."""

    scope: str
    wanted: Matrix  # questions by items; for an audience, by all people
    people: np.ndarray | None = None  # who is asked about, if the goal is personal
    carts: list[list[int]] | None = None  # or else which items

    def __len__(self) -> int:
        return self.wanted.shape[0]


def hold_back(snapshot: Snapshot, step: int = 0) -> Holdout:
    """Hold back the newest stretch of history. Each `step` moves the stretch into the past."""
    events, anonymous = snapshot.data.events, snapshot.anonymous
    if not snapshot.data.dated or np.mean(events.age == events.age.max()) > 1 - HELD_SHARE:
        # Whole orders go one way or the other, unless a person's history is all one basket.
        person, basket = events.person.astype(np.int64), events.basket
        ordered = len(np.unique(basket)) > 1.2 * len(np.unique(person))
        _, unit = np.unique(basket if ordered else person << 32 | events.item, return_inverse=True)
        held = (np.random.default_rng(step).random(len(events)) < HELD_SHARE)[unit]
        return Holdout(snapshot.with_events(events[~held], anonymous), events[held], 0)
    days = min(HELD_DAYS, np.quantile(events.age, HELD_SHARE, method="lower"))
    days = float(events.age[events.age >= max(days, 1e-6)].min(initial=events.age.max()))
    end = np.ceil(step * days * 0.75) if days >= 1 else step * days * 0.75
    cut = end + days

    def before(events: Events) -> Events:
        older = events[events.age >= cut]
        return replace(older, age=older.age - np.float32(cut))

    future = events[(events.age < cut) & (events.age >= end)]
    return Holdout(snapshot.with_events(before(events), before(anonymous)), future, days)


def quizzes(
    holdout: Holdout, goal: Goal, limit: int, repeats: bool = False, carts: bool = False
) -> Iterator[Quiz]:
    """About `limit` questions at most, over all scopes. `carts` asks with several items."""
    past, rng = holdout.past, np.random.default_rng(0)
    for scope in past.scopes:
        offered = past.shelf.offered & (past.shelf.scopes == scope)
        future = holdout.future[offered[holdout.future.item]]
        room = max(1, round(limit * len(future) / max(len(holdout.future), 1)))
        if goal == Goal.AUDIENCE:
            quiz = _first_buyers(past, future, scope)
        elif goal == Goal.ALIKE:
            quiz = _companions(past, future, scope)
        elif goal.about_items:
            quiz = _rest_of_basket(past, future, scope, goal, carts, room, rng)
        else:
            quiz = _next_choices(past, future, scope, repeats)
        rows = np.sort(rng.permutation(np.flatnonzero(np.diff(quiz.wanted.indptr)))[:room])
        if len(rows):
            people = None if quiz.people is None else quiz.people[rows]
            asked = None if quiz.carts is None else [quiz.carts[row] for row in rows]
            yield Quiz(scope, quiz.wanted[rows], people, asked)


def chosen(past: Snapshot, future: Events) -> Matrix:
    """All people by items: what each went on to choose. A site with only views counts those."""
    strong = (past.data.events.weight >= LIKED).any()
    liked = future[future.weight >= LIKED if strong else future.weight > 0]
    shape = (len(past.visitors), len(past.data.items))
    return (sparse(1, liked.person, liked.item, shape) > 0).astype(np.float32)


def _next_choices(past: Snapshot, future: Events, scope: str, repeats: bool) -> Quiz:
    people = np.sort(questions.people_in(past, scope))
    people = people[np.isin(people, future.person)]
    wanted = chosen(past, future)[people]
    known = questions.left_out(past.data.people[people], Goal.PERSONAL, repeats)
    return Quiz(scope, wanted - wanted.multiply(known), people=people)


def _baskets(past: Snapshot, future: Events, goal: Goal) -> Matrix:
    data = replace(past.data, events=future)
    baskets: History = data.visits if goal == Goal.VIEWED_TOGETHER else data.orders
    liked = (baskets.liked > 0).astype(np.float32)
    sizes = np.diff(liked.indptr)
    return liked[np.flatnonzero((sizes >= 2) & (sizes <= LARGEST_ORDER))]


def _rest_of_basket(
    past: Snapshot,
    future: Events,
    scope: str,
    goal: Goal,
    carts: bool,
    room: int,
    rng: np.random.Generator,
) -> Quiz:
    baskets = _baskets(past, future, goal)
    asked, rest = [], []
    # Few baskets are each asked more than once, starting from other items.
    for row in np.resize(rng.permutation(baskets.shape[0]), min(room, 3 * baskets.shape[0])):
        items = rng.permutation(baskets.indices[baskets.indptr[row] : baskets.indptr[row + 1]])
        size = min(len(items) // 2, LARGEST_CART) if carts else 1
        if size > 1 or not carts:
            asked.append(items[:size].tolist())
            rest.append(items[size:].tolist())
    return Quiz(scope, questions.item_histories(past, rest, goal).touched, carts=asked)


def _companions(past: Snapshot, future: Events, scope: str) -> Quiz:
    """Nobody tells us what is alike. Among look-alikes, the best are those chosen together."""
    baskets = _baskets(past, future, Goal.BOUGHT_TOGETHER)
    pairs = without_diagonal(baskets.T.tocsr() @ baskets)
    pairs = scaled(pairs.multiply(pairs >= 3), columns=baskets.sum(axis=0).clip(1) ** -0.5)
    wanted = (keep_top(pairs, COMPANIONS) > 0).astype(np.float32)
    return Quiz(scope, wanted, carts=[[item] for item in range(len(past.data.items))])


def _first_buyers(past: Snapshot, future: Events, scope: str) -> Quiz:
    """For each product that had not sold before the cut, the known people who then chose it."""
    new = np.flatnonzero(np.isnan(past.data.first_sold))
    known = np.isin(np.arange(len(past.visitors)), questions.people_in(past, scope))
    wanted = scaled(chosen(past, future).T.tocsr()[new], columns=known)
    wanted.eliminate_zeros()
    return Quiz(scope, wanted, carts=[[item] for item in new.tolist()])
