"""Room for new products, which no history speaks for yet."""

from collections.abc import Callable, Iterator
from itertools import chain, islice

import numpy as np
from django.utils.translation import gettext_noop

from recframework.core.goals import Goal
from recframework.core.reasons import NO_CLAIM
from recframework.serving.question import Candidates, Pick
from recframework.serving.recall import Recall

NEW = "new"  # stands where a result would name its strategy
NEW_REASON = gettext_noop("New in the shop")
LEAST_FIT = 0.15  # the cosine with the history, the product or the list, for one to get room


def with_room(
    picks: Iterator[Pick],
    every: int,
    recall: Recall,
    goal: Goal,
    allowed: Callable[[Candidates], Iterator[Pick]],
    before: list[Pick],
) -> Iterator[Pick]:
    """End each stretch of `every` with a new product that fits, unless it has one already."""
    assert recall.table
    new, shown, fitting = recall.table.new_refs, {pick.ref for pick in before}, None
    unshown: Iterator[Pick] = (pick for pick in picks if pick.ref not in shown)
    while stretch := list(islice(unshown, every)):
        if len(stretch) == every and new.isdisjoint(pick.ref for pick in stretch):
            fitting = fitting or allowed(_fitting(recall, goal, stretch))
            if newcomer := next((pick for pick in fitting if pick.ref not in shown), None):
                newcomer.heading, pushed = stretch[-1].heading, stretch.pop()
                stretch.append(newcomer)
                unshown = chain([pushed], unshown)
        shown.update(pick.ref for pick in stretch)
        yield from stretch


def _fitting(recall: Recall, goal: Goal, first: list[Pick]) -> Candidates:
    """The new products that are most like the person's taste, the product or else the list."""
    table = recall.table
    assert table
    order = np.arange(len(table.new))  # a list for everyone takes the newest
    if not goal.is_constant:
        like = recall.question.items if goal == Goal.ALIKE else [pick.ref for pick in first]
        taste = recall.taste if recall.taste and recall.taste.events else None
        profile = taste.profile if taste else table.profile(table.find_refs(like).tolist())
        fit = table.dots(profile, table.new) if len(profile) else np.zeros(len(order))
        order = np.argsort(-fit, kind="stable")[: np.sum(fit > LEAST_FIT * np.linalg.norm(profile))]
    refs = table.refs[table.new[order]].tolist()

    def pick(at: int) -> Pick:
        reason = NEW_REASON if table.just_listed[order[at]] else NO_CLAIM
        return Pick(
            refs[at], 0.0, NEW, reason, reason, family=table.families.item(table.new[order[at]])
        )

    return Candidates(refs, pick)
