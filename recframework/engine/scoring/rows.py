"""A recipe's answers become stored rows, for the database or for a replay of history."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recframework.conf import setting
from recframework.core import rows
from recframework.core.goals import Goal, Owner, Situation
from recframework.core.lists import item_subject, person_subject, scope_subject
from recframework.core.manifest import Entry
from recframework.engine.data.blobs import PIECE_BYTES
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.scoring import questions
from recframework.engine.scoring.recipes import Recipe
from recframework.engine.scoring.scorer import Reasons
from recframework.sdk.matrices import gather
from recframework.sdk.ranks import best

LINKS_IN_A_SET = 5_000_000  # a large shop gets shorter rows, but never below SHORTEST
SHORTEST = 40
PERSON_DEPTH = 200


class Made(NamedTuple):
    subject: int
    visitor_id: int | None
    data: bytes
    links: int


def owners(recipe: Recipe) -> list[Owner]:
    """The kinds of row that it stores, the one that stands for its lists first."""
    kinds = [*recipe.goal.traits.rows, Owner.SHOP]
    return [owner for owner in kinds if recipe.goal.is_served and recipe.used(owner)]


def subjects(snapshot: Snapshot, owner: Owner, scope: str) -> np.ndarray:
    """The items or people in a scope that get a row. The whole shop is one subject."""
    if owner == Owner.PERSON:
        return questions.people_in(snapshot, scope)[: setting("PERSONAL_LISTS")]
    if owner == Owner.ITEM:
        return np.flatnonzero(snapshot.item_table.live & snapshot.item_table.within(scope))
    return np.zeros(1, int)


def entry(recipe: Recipe, list_set: int) -> Entry:
    """What serving must know about a target's rows."""
    spec, leaves = recipe.target.spec, list(recipe.leaves())
    # What these parts find does not live up to the placement's heading.
    headings = {part.name: part.heading for part in spec.walk()}
    mixed = recipe.combiner and not all(leaf.constant for leaf in leaves)
    weak = [
        leaf.name
        for leaf in leaves
        if mixed and (leaf.constant or (leaf.indirect and recipe.goal.about_items))
    ]
    return Entry(
        [list_set],
        strategy=spec.name,
        goal=recipe.goal.value,
        signature=spec.signature(),
        layout=recipe.layout().to_json(),
        private=sorted(recipe.snapshot.data.items.private),
        searches=Goal.ALIKE in spec.goals,
        fillers={name: headings[name] for name in weak},
    )


def make_rows(
    recipe: Recipe, owner: Owner, scope: str, numbers: np.ndarray, explain: bool = True
) -> Iterator[Made]:
    """The rows of these `subjects`."""
    snapshot, candidates = recipe.snapshot, recipe.snapshot.candidates(scope)
    goal, keys = recipe.goal, snapshot.data.items.keys
    if owner == Owner.PERSON:
        history = questions.histories(snapshot, numbers, scope)
        left_out = questions.settled(history, recipe.target.repeats)
    else:
        carts = [[number] if owner == Owner.ITEM else [] for number in numbers.tolist()]
        history = questions.item_histories(snapshot, carts, goal)
        left_out = history.touched
    scorer, stored = recipe.scorer(owner), len(recipe.used(owner))
    depth = len(candidates) if owner == Owner.SHOP else _depth(recipe, owner)
    scorer.deepened(depth if owner == Owner.SHOP else depth // len(scorer.proposers))
    people = numbers if owner == Owner.PERSON else None
    for block in questions.blocks(history, candidates, goal, left_out, people):
        answer = scorer.answer(block)
        columns = best(answer.scores, len(block.rows), depth, block.excluded)
        which, places = np.nonzero(columns >= 0)
        alone, columns = gather(answer.scores, columns)[which, places], columns[which, places]
        reasons = answer.explain(which, columns) if explain else Reasons.none(len(which))
        assert answer.signals
        scores, items = (
            answer.signals(which, columns)[:stored],
            snapshot.item_table.ids[candidates[columns]],
        )
        if not recipe.combiner:  # a plugin's own scores may mean something, such as stars
            alone = scores[0]
        anchors = np.r_[snapshot.item_table.ids, 0][reasons.anchors]
        wordings, words = reasons.wordings.tolist(), reasons.words.tolist()
        ends = np.bincount(which, minlength=len(block.rows)).cumsum().tolist()
        for number, own in zip(numbers[block.rows], map(slice, [0, *ends], ends), strict=True):
            links = (
                items[own],
                alone[own],
                scores[:, own],
                wordings[own],
                words[own],
                anchors[own],
            )
            if owner == Owner.PERSON:
                visitor, upto = int(snapshot.visitors[number]), int(snapshot.last_events[number])
                data = rows.encode(*links, upto=upto)
                yield Made(person_subject(visitor, scope), visitor, data, len(links[0]))
            elif owner == Owner.ITEM:
                data = rows.encode(*links)
                yield Made(item_subject(keys[number], scope), None, data, len(links[0]))
            else:
                yield from in_pieces(scope, rows.encode(*links, wide=True), len(links[0]))


def in_pieces(scope: str, data: bytes, links: int) -> Iterator[Made]:
    for piece, start in enumerate(range(0, len(data), PIECE_BYTES)):
        yield Made(scope_subject(scope, piece), None, data[start : start + PIECE_BYTES], links)


def _depth(recipe: Recipe, owner: Owner) -> int:
    snapshot = recipe.snapshot
    most, count = recipe.goal.traits.depth, len(snapshot.data.items)
    if owner == Owner.PERSON:
        most = PERSON_DEPTH
        count = min(int(np.count_nonzero(snapshot.visitors)), setting("PERSONAL_LISTS"))
    depth = min(most, max(SHORTEST, LINKS_IN_A_SET // max(count, 1)))
    # A stand-in ranks a long history's links worse than the learned blend will, so it keeps more.
    return 2 * depth if recipe.on_trial == Situation.KNOWN else depth
