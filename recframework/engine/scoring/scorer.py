"""A strategy at work. Here the core does, once, what no plugin should have to remember."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp
from django.utils.translation import gettext_noop

from recframework.core.goals import Goal
from recframework.core.keys import digest
from recframework.core.reasons import BETWEEN, NO_CLAIM, Secrets
from recframework.core.rows import Wording
from recframework.engine.scoring.questions import Block
from recframework.engine.scoring.two_shoppers import SharedPairs
from recframework.engine.stages import StrategyError
from recframework.sdk import Ask, Dataset, History, Items, Recommender, Scores, State
from recframework.sdk.answers import checked, checked_reasons
from recframework.sdk.claims import CLAIMS, truest
from recframework.sdk.matrices import row_numbers

DENSE_FROM = 0.2  # a sparse answer that is fuller than this is quicker to handle dense
OWN_ITEM = gettext_noop("You showed interest in this")
FROM_SEARCH = gettext_noop("Related to your recent searches")


@dataclass
class Reasons:
    """For each result: its wording, the item that it names or -1, and its words."""

    wordings: np.ndarray
    anchors: np.ndarray
    words: np.ndarray

    @classmethod
    def none(cls, size: int) -> "Reasons":
        wordings = np.empty(size, object)
        wordings.fill(("", "", "", ""))
        return cls(wordings, np.full(size, -1), np.full(size, "", object))

    def __setitem__(self, which: np.ndarray, other: "Reasons") -> None:
        self.wordings[which], self.anchors[which] = other.wordings, other.anchors
        self.words[which] = other.words


@dataclass
class Answer:
    """Questions by candidates (for an audience, candidates by people), and a way to ask why."""

    scores: Scores
    explain: Callable[[np.ndarray, np.ndarray], Reasons]  # of rows and columns of `scores`
    signals: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None  # of the same


class Scorer(Protocol):
    constant: bool  # its answer is the same for every question
    indirect: bool
    shortlist: bool

    def answer(self, block: Block) -> Answer: ...

    def leaves(self) -> Iterator["Leaf"]: ...


@contextmanager
def blaming(strategy: str) -> Iterator[None]:
    try:
        yield
    except StrategyError:
        raise
    except (Exception, SystemExit) as error:
        raise StrategyError(f"{strategy}: {type(error).__name__}: {error}") from error


def has_state(plugin: Recommender) -> bool:
    return type(plugin).fit is not Recommender.fit


class Leaf:
    """One plugin with one set of parameters. In a refresh it may be fitted `afresh`, or keep older
    data, whose people have since been `renumbered`. Pairs and reasons are checked against the
    `evidence`, which is always the newest data."""

    def __init__(
        self,
        name: str,
        plugin: Recommender,
        data: Dataset,
        evidence: Dataset,
        state: Callable[["Leaf"], State],
        apart: object = None,
        afresh: bool = False,
        renumbered: bool = False,
    ) -> None:
        self.name, self.plugin, self.data, self._state = name, plugin, data, state
        self.constant = plugin.goals == {Goal.POPULAR}
        self.indirect, self.shortlist = plugin.indirect, plugin.shortlist
        # Strategies that would fit the same thing share one state, unless their data is `apart`.
        self.fit_name = f"{digest(plugin.name, plugin.params.model_dump_json(), apart)}"
        self.fit_name += " afresh" * afresh
        self.evidence, self.afresh, self.renumbered = evidence, afresh, renumbered

    def leaves(self) -> Iterator["Leaf"]:
        yield self

    def answer(self, block: Block) -> Answer:
        shape, ask = (len(block.ask), len(block.ask.candidates)), self._within_fit(block.ask)
        with blaming(self.name):
            scores: Any = sp.csr_array((len(ask), 0), dtype=np.float32)
            if len(ask.candidates):
                scores = checked(self.plugin.score(self.data, self._state(self), ask), ask)
        if len(ask.candidates) and (pairs := self._pairs(ask.goal)):
            if pairs not in block.memo:
                block.memo[pairs] = pairs.reached(block.ask.history.touched)
            scores = _only(scores, block.memo[pairs], ask.candidates)
        if scores.shape[1] < shape[1]:  # no opinion on what was added since the fit
            scores = sp.csr_array(
                scores
                if sp.issparse(scores)
                else np.broadcast_to(scores, (len(ask), scores.shape[1]))
            )
            scores.resize(shape)
        if sp.issparse(scores) and scores.nnz > DENSE_FROM * shape[0] * shape[1]:
            scores = scores.toarray()
        explain = partial(self._explain, ask, block.ask.people is not None)
        if ask.goal.is_served:
            return Answer(scores, explain)
        scores = scores.T.tocsr() if sp.issparse(scores) else np.broadcast_to(scores, shape).T
        return Answer(scores, lambda columns, rows: explain(rows, columns))

    def _within_fit(self, ask: Ask) -> Ask:
        """The questions without the items and people that this plugin's data does not have."""
        ask = replace(ask, people=None) if self.renumbered else ask
        known, history = len(self.data.items), ask.history
        if history.shape[1] == known:
            return ask
        history = replace(history.where(history.events.item < known), shape=(len(ask), known))
        candidates = ask.candidates[ask.candidates < known]
        shortlist = None if ask.shortlist is None else ask.shortlist[:, : len(candidates)]
        return replace(ask, history=history, candidates=candidates, shortlist=shortlist)

    def _pairs(self, goal: Goal) -> SharedPairs | None:
        """What the two-shopper rule allows it, if that applies. The shoppers must have done what
        the plugin learns from, whichever placement it stands in."""
        if not self.plugin.behavioural or self.indirect or self.constant or not goal.traits.rows:
            return None
        goal = next((g for g in (goal, *Goal) if g in self.plugin.goals and g.traits.rows), goal)
        return SharedPairs.of(self.evidence, self.plugin.learns_from or goal.traits.pairs)

    def _explain(self, ask: Ask, of_people: bool, rows: np.ndarray, columns: np.ndarray) -> Reasons:
        reasons, items = Reasons.none(len(rows)), ask.candidates[columns]
        if not len(rows):
            return reasons
        with blaming(self.name):
            given = self.plugin.explain(self.data, self._state(self), ask, rows, items)
            texts, anchors, words = zip(
                *checked_reasons(given, len(rows), len(self.data.items)), strict=True
            )
        said, reasons.anchors[:] = np.array(texts, object), anchors
        secrets = self.data.remember(Secrets, lambda: _secrets(self.data.items))
        allowed = cache(lambda words: secrets.left(BETWEEN.join(words)))
        reasons.words = np.fromiter(map(allowed, words), object, len(rows))
        if ask.goal.is_personal and of_people:  # not one item's row
            for which, text in (
                (self._unshared(ask.goal, reasons.anchors, items), self.plugin.reason),
                (reasons.anchors == items, OWN_ITEM),
                (_only_searched(ask.history, rows, reasons.anchors), FROM_SEARCH),
            ):
                said[which], reasons.anchors[which], reasons.words[which] = text, -1, ""
        for text in set(said):
            own = np.flatnonzero(said == text)
            with blaming(self.name):
                true = truest(text, self.evidence, reasons.anchors[own], items[own])
            wording = {each: self._wording(each, weakened=each != text) for each in set(true)}
            reasons.wordings[own] = np.fromiter(map(wording.__getitem__, true), object, len(own))
        return reasons

    def _wording(self, text: str, weakened: bool) -> Wording:
        plain = NO_CLAIM if weakened else self.plugin.reason
        plain = plain if "{item}" in text or "{words}" in text else text
        wordless = CLAIMS[text].otherwise if text in CLAIMS else plain
        return self.name, text, wordless if "{words}" in text else text, plain

    def _unshared(self, goal: Goal, anchors: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Whether each named item has too few shoppers in common with its result, which then
        came through another item of the history."""
        unshared = np.zeros(len(anchors), bool)
        if (pairs := self._pairs(goal)) and (named := anchors >= 0).any():
            unshared[named] = ~pairs.holds(anchors[named], items[named])
        return unshared


def _only(scores: Scores, allowed: np.ndarray, candidates: np.ndarray) -> Scores:
    """`allowed` is questions by all items."""
    if isinstance(scores, np.ndarray):
        return scores * (allowed if allowed.shape[1] == len(candidates) else allowed[:, candidates])
    kept = scores.copy()
    kept.data *= allowed[row_numbers(kept), candidates[kept.indices]]
    kept.eliminate_zeros()
    return kept


def _secrets(items: Items) -> Secrets:
    private = (own for name, own in items.categories.items() if name in items.private)
    return Secrets(items.private, {value for own in private for values in own for value in values})


def _only_searched(history: History, rows: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Whether each named item is in the history just because a search matched it."""
    searches = history.events.of("search")
    if not searches.any():
        return np.zeros(len(rows), bool)
    chosen = history.where(~searches).touched[rows, anchors.clip(0)] > 0
    return (anchors >= 0) & ~chosen & (history.touched[rows, anchors.clip(0)] > 0)
