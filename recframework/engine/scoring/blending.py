"""A hybrid at work: ask each signal, pool their best candidates, and blend the scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recframework.core.blend import Blend, shares
from recframework.core.reasons import NO_CLAIM
from recframework.engine.scoring.questions import Block
from recframework.engine.scoring.scorer import Answer, Leaf, Reasons, Scorer
from recframework.sdk import Ask, History
from recframework.sdk.matrices import gather
from recframework.sdk.ranks import as_matrix, best, union

PROPOSALS, AUDIENCE_PROPOSALS = 100, 400  # candidates that each signal puts forward, at least
TRIES = 3  # parts that are asked for a result's reason
AT_ONCE = 16  # questions that are blended together, which keeps the work in the cache

# The ways in which a learning hybrid shows a person's history to each of its parts.
VIEWS: dict[str, Callable[[History], History]] = {
    "": lambda history: history,
    "recent weeks": lambda history: history.faded(days=20),
    "last steps": lambda history: history.faded(steps=1),
    "liked or not": lambda history: history.unjudged(),
}


@dataclass(frozen=True)
class Signal:
    """One part of a hybrid, with one variant of its parameters and one view of the history."""

    name: str  # the part's id, the variant and the view; the same if the part is renamed
    part: str
    scorer: Scorer
    view: str
    refines: bool


@dataclass
class Pool:
    columns: np.ndarray  # questions by pooled candidates, padded with -1
    scores: np.ndarray  # signals by questions by pooled candidates
    answers: list[Answer]
    width: int


class Blended:
    """The `proposers` put candidates forward, and all the signals score them."""

    def __init__(self, signals: list[Signal], blend: Blend, proposers: list[Signal]) -> None:
        self.signals, self.blend, self.proposers = signals, blend, proposers
        self.names, self.depth = [signal.name for signal in signals], 0
        self.constant = all(signal.scorer.constant for signal in signals)
        self.indirect = self.shortlist = False

    def leaves(self) -> Iterator[Leaf]:
        for signal in self.signals:
            yield from signal.scorer.leaves()

    def deepened(self, depth: int) -> "Blended":
        """Have each signal put forward at least this many."""
        self.depth = max(self.depth, depth)
        return self

    def pool(self, block: Block) -> Pool:
        ask, audience = block.ask, not block.ask.goal.is_served
        rows, width = (len(ask), len(ask.candidates))[:: -1 if audience else 1]
        views = {signal.view for signal in self.signals} - {""}
        blocks = {"": block} | {
            view: replace(block, ask=replace(ask, history=VIEWS[view](ask.history)))
            for view in views
        }
        answers = {s.name: s.scorer.answer(blocks[s.view]) for s in self.proposers}
        top = max(self.depth, AUDIENCE_PROPOSALS if audience else PROPOSALS)
        columns = union([best(a.scores, rows, top, block.excluded) for a in answers.values()])
        shortlist = as_matrix(columns, 1, width)
        shortlist = shortlist.T.tocsr() if audience else shortlist
        scores = np.empty((len(self.signals), *columns.shape), np.float32)
        for row, signal in enumerate(self.signals):
            if signal.name not in answers:
                asked = blocks[signal.view]
                if signal.scorer.shortlist:
                    asked = replace(asked, ask=replace(asked.ask, shortlist=shortlist))
                answers[signal.name] = signal.scorer.answer(asked)
            scores[row] = gather(answers[signal.name].scores, columns)
        return Pool(columns, scores, [answers[name] for name in self.names], width)

    def answer(self, block: Block) -> Answer:
        pool = self.pool(block)
        valid, share = pool.columns >= 0, shares(pool.scores)
        few = range(0, len(valid) or 1, AT_ONCE)
        total = np.vstack([self.blend.apply(self.names, share[:, at : at + AT_ONCE]) for at in few])
        starts = np.arange(len(valid))[:, None] * np.int64(pool.width + 1)
        pooled = (starts + np.where(valid, pool.columns, pool.width)).ravel()  # ascending

        def place_of(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            return pooled.searchsorted(starts[rows, 0] + columns) - rows * valid.shape[1]

        def explain(rows: np.ndarray, columns: np.ndarray) -> Reasons:
            reasons = Reasons.none(len(rows))
            if len(rows):
                place = place_of(rows, columns)
                usual = self._usual(share, valid)[:, rows]
                merit = self._merit(share[:, rows, place], usual, block.ask)
                left = np.arange(len(rows))
                for _ in range(TRIES):  # a signal whose claim is false gives way to the next
                    credited = merit[:, left].argmax(axis=0)
                    for signal in np.unique(credited):
                        own = left[credited == signal]
                        reasons[own] = pool.answers[signal].explain(rows[own], columns[own])
                        merit[np.ix_(self._same_part[signal], own)] = -np.inf
                    is_empty = [wording[1] == NO_CLAIM for wording in reasons.wordings[left]]
                    left = left[is_empty & (merit[:, left].max(axis=0) > -np.inf)]
                    if not len(left):
                        break
            return reasons

        def signals(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            return pool.scores[:, rows, place_of(rows, columns)]

        return Answer(as_matrix(pool.columns, total, pool.width), explain, signals)

    def _usual(self, share: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """Signals by questions. All candidates get some votes for sales, and a reason is what
        sets one apart."""
        usual = np.zeros(share.shape[:2], np.float32)
        if self.blend.learned:
            rows = [at for at, signal in enumerate(self.signals) if signal.scorer.constant]
            votes = self.blend.votes([self.names[at] for at in rows], share[rows])
            usual[rows] = votes.sum(axis=2) / valid.sum(axis=1).clip(1)
        return usual

    @cached_property
    def _same_part(self) -> np.ndarray:
        parts = np.array([signal.part for signal in self.signals])
        return parts[:, None] == parts

    def _merit(self, share: np.ndarray, usual: np.ndarray, ask: Ask) -> np.ndarray:
        """Signals by results: highest for the strongest signal of the part that added most."""
        votes = self.blend.votes(self.names, share) - usual
        merit = np.float32(self._same_part) @ votes + 1e-3 * votes
        last = np.array([_modesty(signal, ask) for signal in self.signals])
        return np.where(share > 0, merit - 1e3 * last[:, None], -np.inf)


def _modesty(signal: Signal, ask: Ask) -> int:
    """The higher, the later it is asked for a reason. Direct evidence is the better one. A part
    that only reorders found nothing; nor are an item's links due to what is the same for all."""
    is_aside = ask.goal.about_items and all(
        ask.goal not in leaf.plugin.goals for leaf in signal.scorer.leaves()
    )
    found_nothing = signal.refines or (ask.people is None and signal.scorer.constant)
    return 4 * found_nothing + 2 * signal.scorer.indirect + is_aside
