"""A hybrid at work: ask each signal, pool their best candidates, and blend the scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from recframework.core.blend import Blend, shares
from recframework.core.goals import Goal
from recframework.engine.scoring.scorers import Answer, Leaf, Reasons, Scorer
from recframework.sdk import Ask, History, Matrix
from recframework.sdk.matrices import gather
from recframework.sdk.ranks import as_matrix, best, union

PROPOSALS = 100  # candidates that each signal puts forward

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

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.part, *self.name.split("/")[1:]]))


@dataclass
class Pool:
    columns: np.ndarray  # questions by pooled candidates, padded with -1
    scores: np.ndarray  # signals by questions by pooled candidates
    answers: list[Answer]
    width: int


class Blended:
    def __init__(self, signals: list[Signal], blend: Blend, proposals: int = PROPOSALS) -> None:
        self.signals, self.blend, self.proposals = signals, blend, proposals
        self.names = [signal.name for signal in signals]
        self.constant = all(signal.scorer.constant for signal in signals)
        self.indirect = self.shortlist = False

    def leaves(self) -> Iterator[Leaf]:
        for signal in self.signals:
            yield from signal.scorer.leaves()

    def pool(self, ask: Ask, excluded: Matrix | None) -> Pool:
        audience = ask.goal == Goal.AUDIENCE
        rows, width = (len(ask), len(ask.candidates))[:: -1 if audience else 1]
        views = {signal.view for signal in self.signals} - {""}
        asks = {"": ask} | {view: replace(ask, history=VIEWS[view](ask.history)) for view in views}
        willing = [signal for signal in self.signals if not signal.refines] or self.signals
        proposing = [signal for signal in willing if not signal.scorer.shortlist] or willing
        answers = {s.name: s.scorer.answer(asks[s.view], excluded) for s in proposing}
        columns = union([best(a.scores, rows, self.proposals, excluded) for a in answers.values()])
        shortlist = as_matrix(columns, 1, width)
        shortlist = shortlist.T.tocsr() if audience else shortlist
        scores = np.empty((len(self.signals), *columns.shape), np.float32)
        for row, signal in enumerate(self.signals):
            if signal.name not in answers:
                asked = asks[signal.view]
                if signal.scorer.shortlist:
                    asked = replace(asked, shortlist=shortlist)
                answers[signal.name] = signal.scorer.answer(asked, excluded)
            scores[row] = gather(answers[signal.name].scores, columns)
        return Pool(columns, scores, [answers[name] for name in self.names], width)

    def answer(self, ask: Ask, excluded: Matrix | None) -> Answer:
        pool = self.pool(ask, excluded)
        valid, share = pool.columns >= 0, shares(pool.scores)
        votes = self.blend.votes(self.names, share)
        total = self.blend.scores(votes)
        if self.blend.learned:
            # All candidates get some votes for sales; a reason is what sets one apart.
            usual = votes.sum(axis=2, keepdims=True) / valid.sum(axis=1, keepdims=True).clip(1)
            votes -= usual * np.array([s.scorer.constant for s in self.signals])[:, None, None]
        places = as_matrix(pool.columns, np.arange(valid.shape[1]), pool.width)

        def explain(rows: np.ndarray, columns: np.ndarray) -> Reasons:
            reasons = Reasons.blank(len(rows))
            if len(rows):
                place = places[rows, columns].astype(int)
                credited = self._credit(votes[:, rows, place], share[:, rows, place])
                for signal in np.unique(credited):
                    own = np.flatnonzero(credited == signal)
                    reasons[own] = pool.answers[signal].explain(rows[own], columns[own])
            return reasons

        def signals(columns: np.ndarray) -> np.ndarray:
            return np.take_along_axis(pool.scores, gather(places, columns).astype(int)[None], 2)

        return Answer(as_matrix(pool.columns, total, pool.width), explain, signals)

    def _credit(self, votes: np.ndarray, share: np.ndarray) -> np.ndarray:
        """For each result, the signal to name: of the part that added most, its strongest."""
        parts = np.array([signal.part for signal in self.signals])
        merit = np.float32(parts[:, None] == parts) @ votes + 1e-3 * votes
        # Direct evidence is the better reason, and a part that only reorders found nothing.
        last = np.array([2 * signal.refines + signal.scorer.indirect for signal in self.signals])
        return np.where(share > 0, merit - 1e3 * last[:, None], -np.inf).argmax(axis=0)
