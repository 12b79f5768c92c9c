"""A scorer's answers become ranked lists, for the database or for a backtest."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from recframework.conf import setting
from recframework.core.blend import pack_signals
from recframework.core.goals import Goal
from recframework.core.lists import (
    RankedList,
    item_subject,
    person_subject,
    shop_subject,
    term_subject,
)
from recframework.engine.data.search import term_index
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.plan import Target
from recframework.engine.scoring import questions, taste
from recframework.engine.scoring.blending import Blended
from recframework.engine.scoring.scorers import Scorer
from recframework.engine.scoring.workbench import Workbench
from recframework.sdk import gettext_noop
from recframework.sdk.matrices import gather
from recframework.sdk.ranks import best

DEPTHS = {Goal.POPULAR: 1000, Goal.BOUGHT_TOGETHER: 120, Goal.PERSONAL: 80}
DEPTH = 60  # for the other goals
RESULTS_IN_A_SET = 3_000_000  # a large shop gets shorter lists, but never below SHORTEST
SHORTEST = 40
TERM_DEPTH = 30
MATCH = gettext_noop("Matches your search")
SEARCH_WORDING = ("search", MATCH, MATCH)


class Made(NamedTuple):
    subject: int
    visitor_id: int | None
    ranked: RankedList


def subjects(snapshot: Snapshot, goal: Goal, scope: str) -> np.ndarray:
    """The items or people in a scope that get a list. The whole shop is one subject."""
    if goal == Goal.PERSONAL:
        return questions.people_in(snapshot, scope)[: setting("PERSONAL_LISTS")]
    if goal.about_items:
        return np.flatnonzero(snapshot.shelf.listed & (snapshot.shelf.scopes == scope))
    return np.zeros(int(goal == Goal.POPULAR), int)


def depth_for(snapshot: Snapshot, goal: Goal) -> int:
    lists = {
        Goal.PERSONAL: min(np.count_nonzero(snapshot.visitors), setting("PERSONAL_LISTS")),
        Goal.POPULAR: len(snapshot.scopes),
    }.get(goal, len(snapshot.data.items))
    return int(min(DEPTHS.get(goal, DEPTH), max(SHORTEST, RESULTS_IN_A_SET // max(lists, 1))))


def entry(bench: Workbench, target: Target) -> dict[str, Any]:
    """What serving must know about a target's lists."""
    scorer = bench.scorer(target)
    described = {
        "goal": target.goal,
        "strategy": target.spec.name,
        "signature": target.spec.signature(),
        "private": sorted(bench.snapshot.data.items.private),
        "folds": [goal for goal in (Goal.ALIKE, Goal.BOUGHT_TOGETHER) if goal in target.spec.goals],
    }
    # What these parts find does not live up to the placement's heading.
    headings = {spec.name: spec.heading for spec in target.spec.walk()}
    parts = scorer.leaves() if isinstance(scorer, Blended) and not scorer.constant else ()
    described["fillers"] = {p.name: headings[p.name] for p in parts if p.constant or p.indirect}
    if _serves_carts(scorer, target.goal):
        assert isinstance(scorer, Blended)
        constant = [signal.scorer.constant for signal in scorer.signals]
        blend = vars(bench.blend(target, "cart"))
        described["cart"] = {"signals": scorer.names, "constant": constant, "blend": blend}
    return described


def make_lists(bench: Workbench, target: Target, scope: str, numbers: np.ndarray) -> Iterator[Made]:
    """The lists of these `subjects`."""
    snapshot, goal, scorer = bench.snapshot, target.goal, bench.scorer(target)
    personal, keys = goal == Goal.PERSONAL, snapshot.data.items.keys
    if personal:
        history = questions.histories(snapshot, numbers, scope)
    else:
        carts = [[number] if goal.about_items else [] for number in numbers.tolist()]
        history = questions.item_histories(snapshot, carts, goal)
    candidates, people = snapshot.candidates(scope), numbers if personal else None
    for block in questions.blocks(history, candidates, goal, target.repeats, people):
        for number, ranked in zip(numbers[block.rows], _rank(snapshot, scorer, block), strict=True):
            if personal:
                visitor, ranked.upto = (
                    int(snapshot.visitors[number]),
                    int(snapshot.last_events[number]),
                )
                yield Made(person_subject(visitor, scope), visitor, ranked)
            elif goal.about_items:
                ranked.family = int(snapshot.shelf.families[number])
                yield Made(item_subject(keys[number], scope), None, ranked)
            else:
                yield Made(shop_subject(scope), None, ranked)


def term_lists(snapshot: Snapshot) -> Iterator[Made]:
    """For each search term, the items that it matches best: a fresh search folds these in."""
    terms, index = term_index(snapshot.data.items)
    keys, families = snapshot.data.items.keys, snapshot.shelf.families
    for scope in snapshot.scopes:
        candidates = snapshot.candidates(scope)
        own = index[:, candidates]
        for start in range(0, len(terms), questions.BLOCK):
            scores = own[start : start + questions.BLOCK]
            columns = best(scores, scores.shape[0], TERM_DEPTH)
            for term, row, fit in zip(
                terms[start:], columns, gather(scores, columns), strict=False
            ):
                if size := len(items := candidates[row[row >= 0]]):
                    refs, blank = [keys[item] for item in items], [""] * size
                    wording = ([SEARCH_WORDING], [0] * size, blank, blank)
                    ranked = RankedList(
                        refs, _short(fit[:size]), *wording, families[items].tolist()
                    )
                    yield Made(term_subject(term, scope), None, ranked)


def _rank(snapshot: Snapshot, scorer: Scorer, block: questions.Block) -> Iterator[RankedList]:
    ask, depth = block.ask, depth_for(snapshot, block.ask.goal)
    answer = scorer.answer(ask, block.excluded)
    considerate = ask.goal == Goal.PERSONAL and isinstance(scorer, Blended)
    columns = best(answer.scores, len(ask), 10 * depth if considerate else depth, block.excluded)
    scores = gather(answer.scores, columns)
    new = np.zeros(columns.shape, bool)
    if considerate:
        columns = taste.with_own_taste(snapshot, ask, columns)
        new = taste.new_products(snapshot, ask, columns)
    kept = (columns >= 0) & (new | (np.arange(columns.shape[1]) < depth))
    rows, items = np.nonzero(kept)[0], ask.candidates[columns[kept]]
    reasons = answer.explain(rows, columns[kept])
    keys = snapshot.data.remember("refs", lambda: np.array([*snapshot.data.items.keys, ""], object))
    refs, anchors, values = (
        keys[items].tolist(),
        keys[reasons.anchors].tolist(),
        _short(scores[kept]),
    )
    wordings, words = reasons.wordings.tolist(), reasons.words.tolist()
    families, new = snapshot.shelf.families[items].tolist(), new[kept]
    sated = taste.sated(snapshot, ask) if ask.goal == Goal.PERSONAL else None
    signals = (
        answer.signals(columns) if answer.signals and _serves_carts(scorer, ask.goal) else None
    )
    ends = np.cumsum(kept.sum(axis=1)).tolist()
    for row, own in enumerate(map(slice, [0, *ends], ends)):
        table = {wording: number for number, wording in enumerate(dict.fromkeys(wordings[own]))}
        numbered = list(map(table.__getitem__, wordings[own]))
        ranked = RankedList(
            refs[own], values[own], list(table), numbered, anchors[own], words[own], families[own]
        )
        if sated is not None:
            ranked.unsold, ranked.sated = np.flatnonzero(new[own]).tolist(), sated[row]
        if signals is not None:
            ranked.signals = pack_signals(signals[:, row, : len(numbered)])
        yield ranked


def _serves_carts(scorer: Scorer, goal: Goal) -> bool:
    return goal == Goal.BOUGHT_TOGETHER and isinstance(scorer, Blended)


def _short(scores: np.ndarray) -> list[float]:
    """Five significant digits, which halves the text."""
    scale = 10.0 ** (4 - np.floor(np.log10(scores.astype(float))))
    return (np.round(scores * scale) / scale).tolist()
