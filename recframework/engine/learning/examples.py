"""Held-back questions as a hybrid sees them: each signal's scores for the candidates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from recframework.core.blend import shares
from recframework.core.goals import Owner
from recframework.engine.learning import memory_store
from recframework.engine.learning.cases import Case
from recframework.engine.scoring import questions
from recframework.engine.scoring.recipes import Recipe
from recframework.sdk import Examples
from recframework.serving.config import Config
from recframework.serving.lists import Lists
from recframework.serving.recall import Recall
from recframework.serving.scoring import score

AUDIENCE_PEOPLE = 10_000  # the most recent, among whom a new product's buyers are sought
LIKELY, SAMPLED = 40, 56  # wrong candidates kept for each question, and drawn from the rest
CANDIDATES = 128
PAGE_DEPTH = 20
AT_ONCE = 64  # questions


@dataclass(frozen=True)
class Batch:
    """Examples, with the person or order that each is about."""

    examples: Examples
    units: np.ndarray

    def __len__(self) -> int:
        return len(self.units)

    def __getitem__(self, rows: np.ndarray) -> Examples:
        own = self.examples
        share, stands_for = own.shares[:, rows], own.stands_for[rows]
        return replace(own, shares=share, stands_for=stands_for, wanted=own.wanted[rows])

    def only(self, signals: list[str]) -> "Batch":
        share = self.examples.shares[list(map(self.examples.signals.index, signals))]
        return replace(self, examples=replace(self.examples, signals=signals, shares=share))

    def weighed(self, factor: float) -> "Batch":
        return replace(self, examples=replace(self.examples, wanted=self.examples.wanted * factor))

    @classmethod
    def joined(cls, batches: list["Batch"]) -> "Batch":
        parts = [batch.examples for batch in batches]
        wanted = np.concatenate([part.wanted for part in parts])
        examples = replace(
            parts[0],
            shares=np.concatenate([part.shares for part in parts], axis=1),
            stands_for=np.concatenate([part.stands_for for part in parts]),
            wanted=wanted / wanted.sum(axis=1).mean(),
        )
        return cls(examples, np.concatenate([batch.units for batch in batches]))


def replayed(recipe: Recipe, cases: list[Case], most: int) -> Iterator[Batch]:
    """Each question goes through the function that serves pages, over the rows as of the cut.
    Only those teach that have a right answer among their candidates; `most` of them are enough.
    Between batches, the recipe may be given another blend to try."""
    config, situation = Config(0, memory_store.manifest(recipe.snapshot)), recipe.on_trial
    assert situation
    for store, places in memory_store.by_scope(recipe.snapshot, cases):
        own, trial = (cases[at] for at in places), None
        for left in range(most * len(places) // len(cases) + 1, 0, -AT_ONCE):
            if trial is not recipe.blends[situation]:
                trial, lists = recipe.blends[situation], store.put(0, recipe)
            if not (block := list(islice(_scored(config, store, lists, own), min(left, AT_ONCE)))):
                break
            units, scores, rights = zip(*block, strict=True)
            shape = (len(block), max(map(len, rights)))
            share = np.zeros((len(scores[0]), *shape), np.float32)
            valid, right = np.zeros((2, *shape), bool)
            for row, size in enumerate(map(len, rights)):
                share[:, row, :size], right[row, :size] = scores[row], rights[row]
                valid[row, :size] = True
            names = lists.layout.inputs[situation].names
            yield Batch(
                replace(_sampled(names, share, valid, right), depth=PAGE_DEPTH), np.array(units)
            )


def _scored(
    config: Config, store: memory_store.MemoryStore, lists: Lists, cases: Iterable[Case]
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each case: its unit, the signals by its candidates, and which of those are right."""
    table = config.table(store, store.scope)
    assert table
    positions = table.find(store.snapshot.item_table.ids)
    for case in cases:
        within = None if case.question.within is None else list(case.question.within)
        evidence = Recall(config, [lists], case.question, store).evidence(lists, within)
        scored = score(evidence)
        columns = np.arange(1, len(scored.positions)) if within is None else scored.also
        verdicts = np.zeros(len(table.refs), np.int8)
        verdicts[positions[case.wanted]], verdicts[positions[case.items + case.settled]] = 1, -1
        verdict = verdicts[scored.positions[columns]]
        if evidence.situation == case.situation and (verdict > 0).any():
            yield case.unit, scored.shares[:, columns[verdict >= 0]], verdict[verdict >= 0] > 0


def of_audiences(recipe: Recipe, cases: list[Case]) -> Iterator[Batch]:
    """An audience has no stored rows: the hybrid is asked as `recs.audience` asks it."""
    past, hybrid = recipe.snapshot, recipe.scorer(Owner.PERSON)
    for scope in dict.fromkeys(case.question.scope for case in cases):
        own = [case for case in cases if case.question.scope == scope]
        people, items = (
            questions.people_in(past, scope)[:AUDIENCE_PEOPLE],
            np.array([c.unit for c in own]),
        )
        pool = hybrid.pool(questions.audience_block(past, people, items, scope))
        valid, found = pool.columns >= 0, people[pool.columns]
        right = valid & [np.isin(row, case.wanted) for row, case in zip(found, own, strict=True)]
        if (rows := np.flatnonzero(right.any(axis=1))).size:
            share = shares(pool.scores[:, rows])
            yield Batch(_sampled(hybrid.names, share, valid[rows], right[rows]), items[rows])


def _sampled(names: list[str], share: np.ndarray, valid: np.ndarray, right: np.ndarray) -> Examples:
    """Keep the likeliest candidates, the right ones and a sample of the rest."""
    promise = np.where(valid, np.sqrt(share.clip(0)).sum(axis=0), -1)
    likely = np.argsort(np.argsort(-promise, axis=1), axis=1) < LIKELY
    sure = valid & (
        likely | (right & (np.cumsum(right & ~likely, axis=1) <= CANDIDATES - LIKELY - SAMPLED))
    )
    luck = np.random.default_rng(len(valid)).random(valid.shape)
    order = np.argsort(np.where(sure, -1, np.where(valid, luck, 2)), axis=1)[:, :CANDIDATES]
    rest = (valid & ~sure).sum(axis=1, keepdims=True)
    drawn = np.minimum(rest, CANDIDATES - sure.sum(axis=1, keepdims=True))
    stands_for = np.where(sure, 1, valid * rest / drawn.clip(1))

    def kept(array: np.ndarray) -> np.ndarray:
        out = np.zeros((*array.shape[:-1], CANDIDATES), np.float32)
        out[..., : order.shape[1]] = array[..., np.arange(len(valid))[:, None], order]
        return out

    wanted = kept(right & sure)
    # A question with many right answers counts for more, but not in proportion.
    wanted /= np.sqrt(wanted.sum(axis=1, keepdims=True).clip(1))
    return Examples(names, kept(share), kept(stands_for), wanted)
