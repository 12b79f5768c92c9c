"""Scores become candidates in order, each with the reason from the row that did most for it."""

from bisect import bisect
from collections.abc import Callable
from itertools import accumulate, takewhile

import numpy as np
from django.utils.translation import gettext_noop

from recframework.core.goals import Goal
from recframework.core.rows import Why
from recframework.models import Placement
from recframework.serving.lists import Lists
from recframework.serving.question import Candidates, PersonHistory, Pick
from recframework.serving.recall import NONE, Evidence, Recall
from recframework.serving.scoring import Scored, score

DEEPEST = 1200  # that are handed on: enough for the last page that can be asked for
OWN_ROW = 0.1  # as a reason, against a fresh event's weight: what just happened says more
DEEPEST_FILLER, CART_ITEMS = 200, 10  # that are compared, to find substitutes
SUBSTITUTE, FILLER_SUBSTITUTE = 0.2, 0.08  # the cosines from which two count as alike
VIEWED, VIEWED_REASON = Goal.RECENTLY_VIEWED.value, gettext_noop("You viewed this")
SEARCH_REASON = gettext_noop("Matches your search for “{words}”")

Origin = Callable[[int], tuple[Why | None, str]]  # a place's reason, and any search behind it


def found_by(lists: Lists, recall: Recall, placement: Placement) -> Candidates:
    """What one strategy finds, best first."""
    if not recall.table:
        return Candidates.of([])
    if not lists.goal.is_constant:
        return _best(recall.evidence(lists), recall, placement)
    if (key := ("best", recall.question.scope)) not in lists.kept:
        lists.kept[key] = _best(recall.evidence(lists), recall, placement)
    return lists.kept[key]


def recently_viewed(person: PersonHistory) -> Candidates:
    refs = list(dict.fromkeys(event.ref for event in person.events))
    return Candidates(refs, lambda at: Pick(refs[at], 0.0, VIEWED, VIEWED_REASON, VIEWED_REASON))


def without_substitutes(found: Candidates, recall: Recall) -> Candidates:
    """For what only sells well: beside a camera in the cart, another camera is no help."""
    table = recall.table
    if not (table and table.features.size):
        return found
    positions = table.find_refs(found.refs[:DEEPEST_FILLER])
    alike = np.zeros(len(positions), bool)
    for asked in table.find_refs(recall.question.items[-CART_ITEMS:]).tolist():
        alike |= table.likeness(asked, positions) >= FILLER_SUBSTITUTE
    return found.at(np.flatnonzero(~alike).tolist())


def in_order(lists: Lists, recall: Recall, refs: list[str]) -> tuple[np.ndarray, Candidates]:
    """The places of `refs` in their new order, and the same as candidates. Ties do not move."""
    evidence = recall.evidence(lists, among=refs)
    scored = score(evidence)
    order = np.argsort(-scored.scores[scored.also], kind="stable")
    if evidence.taste:
        order = order[evidence.taste.reorder(evidence.also[order], evidence.learned)]
    columns = scored.also[order]
    # Nearly everything has sold a little, so the shop's row gives no reason here.
    origin = _origins(evidence, scored, columns, lambda place: (None, ""))
    found = _candidates(evidence, recall, evidence.also[order], scored.scores[columns], origin)
    return order, found._replace(refs=[refs[at] for at in order.tolist()])


def _best(evidence: Evidence, recall: Recall, placement: Placement) -> Candidates:
    if len(evidence.items) == 1 and not (evidence.taste or len(evidence.also)):
        # A build has scored this row alone already, and stored it in that order.
        row = evidence.items[0].row
        positions = evidence.table.find(row.items)
        return _candidates(evidence, recall, positions, row.alone, lambda at: (row.why(at), ""))
    scored = score(evidence)
    columns = np.argsort(-scored.scores, kind="stable")[:DEEPEST]
    columns = columns[(scored.scores[columns] > 0) & (columns > 0)]
    if (taste := evidence.taste) and evidence.lists.goal.traits.own and evidence.person:
        # What they have bought since the build is no longer due.
        upto = evidence.person.upto
        again = [event.number for event in takewhile(lambda e: e.id > upto, taste.events)]
        columns = columns[~np.isin(evidence.table.numbers[scored.positions[columns]], again)]
    if (
        evidence.lists.goal == Goal.BOUGHT_TOGETHER
        and len(evidence.items) == len(recall.question.items) > 1
    ):
        columns = columns[~_already_had(evidence, recall, scored.positions[columns])]
    if taste and evidence.lists.layout.hybrid and taste.is_marked:
        # What will be left out goes last, so that it takes up none of the places owed.
        owned = () if placement.repeats else taste.person.owned
        gone = taste.person.refused.union(owned, recall.question.exclude)
        refs = evidence.table.refs.take(positions := scored.positions[columns]).tolist()
        out = np.frombuffer(bytes(map(gone.__contains__, refs)), bool)
        order = taste.reorder(positions[~out], evidence.learned)
        columns = np.concatenate([columns[~out][order], columns[out]])
    positions, shop = scored.positions[columns], evidence.shop
    origin = _origins(
        evidence,
        scored,
        columns,
        lambda at: (shop.reasons.get(positions[at]) if shop else None, ""),
    )
    return _candidates(evidence, recall, positions, scored.scores[columns], origin)


def _already_had(evidence: Evidence, recall: Recall, positions: np.ndarray) -> np.ndarray:
    """A tripod leads to cameras, but not in a cart that has one, unless that camera does too."""
    table, had = evidence.table, np.zeros(len(positions), bool)
    asked = zip(table.find_refs(recall.question.items).tolist(), evidence.items, strict=True)
    for position, own in list(asked)[-CART_ITEMS:] if table.features.size else ():
        alike = table.likeness(position, positions) >= SUBSTITUTE
        had[alike] |= ~np.isin(table.numbers[positions[alike]], own.row.items)
    return had


def _origins(evidence: Evidence, scored: Scored, columns: np.ndarray, unlinked: Origin) -> Origin:
    """Rows are stored best first, so a link's pull is its row's weight over its place there."""
    fresh, rows = [*evidence.items, *evidence.searches], evidence.rows
    starts = [0, *accumulate(map(len, rows))]
    weights = [*(each.weights[0] for each in fresh), OWN_ROW]
    pulls = [w / np.arange(3, len(row) + 3) for w, row in zip(weights, rows, strict=False)]
    # A stable sort finds each row to be a run that is in order already.
    weakest_first = np.concatenate([NONE, *pulls]).argsort(kind="stable")
    strongest = np.full(len(scored.positions), -1)
    strongest[scored.links[weakest_first]] = weakest_first

    def origin(at: int) -> tuple[Why | None, str]:
        if (link := strongest.item(columns.item(at))) < 0:
            return unlinked(at)
        owner = bisect(starts, link) - 1
        search = fresh[owner].query if owner < len(fresh) else ""
        return rows[owner].why(link - starts[owner]), search

    return origin


def _candidates(
    evidence: Evidence, recall: Recall, positions: np.ndarray, scores: np.ndarray, origin: Origin
) -> Candidates:
    lists, table = evidence.lists, evidence.table
    refs, private = table.refs.take(positions).tolist(), lists.entry.private
    fillers, named = lists.entry.fillers, {0: ""}

    def pick(at: int) -> Pick:
        (why, search), position = origin(at), positions.item(at)
        strategy, text, wordless, plain, words, number = why or Why(
            lists.strategy, "", "", "", "", 0
        )
        if number not in named:
            named[number] = table.ref(number)
        if search:
            text, words = SEARCH_REASON, evidence.matched(search, table.numbers.item(position))
        elif number and not named[number]:
            text, wordless, words = plain, plain, ""
        else:
            words = recall.config.quotable(words, private)
        anchor = named[number] if "{item}" in text else ""
        family, heading = table.families.item(position), fillers.get(strategy)
        details = (family, heading, (), wordless, search, table.glossary)
        return Pick(refs[at], scores.item(at), strategy, text, plain, anchor, words, *details)

    return Candidates(refs, pick)
