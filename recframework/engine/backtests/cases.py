"""Held-back history as the questions that a page would have asked, with their right answers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from recframework.core import kinds
from recframework.core.goals import Goal
from recframework.core.keys import digest
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.holdout import Holdout, chosen, quizzes
from recframework.engine.scoring import questions
from recframework.sdk import History, Matrix
from recframework.serving.question import Event, Person, Question
from recframework.serving.store import RECENT_EVENTS

MOST_QUESTIONS = 3000
MOST_AUDIENCES = 200


@dataclass(frozen=True)
class Case:
    question: Question
    wanted: np.ndarray  # item numbers; for an audience, people
    unit: int  # cases of one person or one order are not independent evidence
    items: list[int]  # whose lists it may need
    person: int | None = None
    newcomer: bool = False


def cases(holdout: Holdout, goal: Goal, repeats: bool) -> list[Case]:
    if goal in (Goal.PERSONAL, Goal.POPULAR):
        return list(_about_people(holdout, goal, repeats))
    carts = _about_items(holdout, goal, carts=True) if goal == Goal.BOUGHT_TOGETHER else ()
    return [*_about_items(holdout, goal), *carts]


def _about_items(holdout: Holdout, goal: Goal, carts: bool = False) -> Iterator[Case]:
    limit = MOST_AUDIENCES if goal == Goal.AUDIENCE else MOST_QUESTIONS
    keys = holdout.past.data.items.keys
    from_baskets = goal in (Goal.BOUGHT_TOGETHER, Goal.VIEWED_TOGETHER)
    for quiz in quizzes(holdout, goal, limit, carts=carts):
        for items, wanted in zip(quiz.carts or [], _rows(quiz.wanted), strict=True):
            unit = digest(*sorted([*items, *wanted.tolist()])) if from_baskets else items[0]
            question = Question([keys[item] for item in items], scope=quiz.scope)
            yield Case(question, wanted, unit, items)


def _about_people(holdout: Holdout, goal: Goal, repeats: bool) -> Iterator[Case]:
    past = holdout.past
    if goal == Goal.PERSONAL:
        yield from _newcomers(holdout, repeats)
    for quiz in quizzes(holdout, goal, MOST_QUESTIONS, repeats or goal == Goal.POPULAR):
        assert quiz.people is not None
        history = questions.histories(past, quiz.people, quiz.scope)
        for case in _people(past, quiz.people, history, quiz.wanted, quiz.scope):
            # A list that is the same for everyone is not told who asks.
            plain = replace(case, question=Question(scope=quiz.scope))
            yield case if goal == Goal.PERSONAL else plain


def _newcomers(holdout: Holdout, repeats: bool) -> Iterator[Case]:
    """People whom no fit has seen, asked just after the first thing that they did."""
    past, future = holdout.past, holdout.future
    future = future[(past.visitors[future.person] > 0) & past.shelf.offered[future.item]]
    future = future[~np.isin(future.person, past.data.events.person)]
    for scope in past.scopes:
        events = future[past.shelf.scopes[future.item] == scope]
        arrival = np.zeros(len(past.visitors), np.float32)
        np.maximum.at(arrival, events.person, events.age)
        first = events.age == arrival[events.person]
        shape = (len(past.visitors), len(past.data.items))
        history = History.of(events[first], events.person[first], shape)
        wanted = chosen(past, events[~first])
        wanted -= wanted.multiply(questions.left_out(history, Goal.PERSONAL, repeats))
        room = max(1, MOST_QUESTIONS * len(events) // max(len(future), 1))
        people = np.flatnonzero(np.diff(wanted.indptr))[:room]
        for case in _people(past, people, history[people], wanted[people], scope):
            yield replace(case, newcomer=True, person=None)


def _people(
    past: Snapshot, people: np.ndarray, history: History, wanted: Matrix, scope: str
) -> Iterator[Case]:
    keys, events = past.data.items.keys, history.events
    owned, refused = (
        _rows(history.where(events.of(*which)).touched) for which in (kinds.OWNED, kinds.REFUSED)
    )
    starts = np.searchsorted(events.person, np.arange(len(people) + 1))
    for row, (number, right) in enumerate(zip(people.tolist(), _rows(wanted), strict=True)):
        latest = events[np.arange(starts[row], starts[row + 1])[::-1][:RECENT_EVENTS]]
        # With the id 0, an event is fresh only for someone who has no stored list.
        recent = [
            Event(0, events.kinds[kind], keys[item], None if np.isnan(value) else float(value))
            for kind, item, value in zip(latest.kind, latest.item, latest.value, strict=True)
        ]
        settled = ({keys[item] for item in items[row]} for items in (owned, refused))
        person = Person(int(past.visitors[number]), recent, next(settled), next(settled))
        question = Question(person=person, scope=scope)
        yield Case(question, right, number, latest.item.tolist(), number)


def _rows(matrix: Matrix) -> list[np.ndarray]:
    return np.split(matrix.indices, matrix.indptr[1:])[:-1]
