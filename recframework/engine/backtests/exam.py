"""One placement's held-back questions, put to one strategy after another."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from recframework.core.goals import Goal
from recframework.core.lists import FORMAT
from recframework.engine.backtests import metrics
from recframework.engine.backtests.cases import MOST_QUESTIONS, Case, cases
from recframework.engine.backtests.memory_store import MemoryStore
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.holdout import hold_back
from recframework.engine.plan import Target
from recframework.engine.scoring import lists, questions
from recframework.engine.scoring.workbench import Workbench
from recframework.models import Placement
from recframework.sdk import Matrix, scaled, sparse
from recframework.sdk.matrices import row_numbers
from recframework.sdk.ranks import best
from recframework.serving import config
from recframework.serving.ranking import rank
from recframework.serving.rules import PINNED

FEWEST = 30  # people, orders or products: with fewer, a group gets no figure
AUDIENCE_CELLS = 5_000_000  # products times people that are scored at once
OVERALL = "overall"
FALLBACK = "fallback"  # heads their picks, to tell them from those of the strategy on trial


class Exam:
    """`targets` are all whose lists may be read. Only `bench` fits, and it has only the past."""

    def __init__(self, snapshot: Snapshot, goal: Goal, repeats: bool, targets: list[Target]):
        self.holdout, self.goal, self.targets = hold_back(snapshot), goal, targets
        self.past = past = self.holdout.past
        self.bench, self.cases = Workbench(past), cases(self.holdout, goal, repeats)
        self.stores: dict[str, MemoryStore] = {}
        for scope in past.scopes:
            own = [case for case in self.cases if case.question.scope == scope]
            people = (case.person for case in own if case.person is not None)
            items = (item for case in own for item in case.items)
            self.stores[scope] = MemoryStore(self.bench, targets, scope, people, items)
        self.units = np.array([case.unit for case in self.cases], np.int64)
        self.groups = {name: (rows, wanted) for name, rows, wanted in self._groups()}

    def size(self, group: str) -> dict[str, Any]:
        rows, _ = self.groups[group]
        units = len(np.unique(self.units[rows]))
        return {"name": group, "questions": len(rows), "units": units, "enough": units >= FEWEST}

    def served(
        self, place: int, support: range, placement: Placement, k: int, alone: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """What the placement would have shown with this target, and how much was its own."""
        entries = {
            self.targets[at].name: lists.entry(self.bench, self.targets[at]) | {"sets": [at]}
            for at in support
        }
        shop = {"scopes": self.past.scopes, "top_rating": self.past.top_rating}
        loaded, target = (
            config.load({"format": FORMAT, "entries": entries, **shop}),
            self.targets[place],
        )
        primary = config.Lists(
            target.spec.name, "", target.goal, [place], lists.entry(self.bench, target)
        )
        slot = loaded.slot(placement)
        fallbacks = [replace(each, heading=FALLBACK) for each in slot.fallbacks]
        slot = replace(slot, primary=primary, fallbacks=fallbacks)
        if alone:
            bare = Placement(goal=placement.goal, repeats=placement.repeats)
            slot = replace(slot, placement=bare, fallbacks=[], rules=[])
        shown, own = np.full((len(self.cases), k), -1), np.zeros(len(self.cases))
        for row, case in enumerate(self.cases):
            store = self.stores[case.question.scope]
            picks = rank(loaded, slot, case.question, store, k).picks
            shown[row, : len(picks)] = [store.numbers[pick.ref] for pick in picks]
            own[row] = sum(p.heading != FALLBACK and p.strategy != PINNED for p in picks) / k
        for store in self.stores.values():
            store.forget(place)
        return shown, own

    def audiences(self, target: Target, m: int) -> tuple[np.ndarray, np.ndarray]:
        shown, scorer = np.full((len(self.cases), m), -1), self.bench.scorer(target)
        for scope in self.past.scopes:
            people = questions.people_in(self.past, scope)
            rows = [row for row, case in enumerate(self.cases) if case.question.scope == scope]
            step = max(1, AUDIENCE_CELLS // max(len(people), 1))
            for start in range(0, len(rows), step):
                some = rows[start : start + step]
                items = np.array([self.cases[row].items[0] for row in some])
                block = questions.audience_block(self.past, people, items, scope)
                scores = scorer.answer(block.ask, block.excluded).scores
                found = best(scores, len(items), m, block.excluded)
                shown[some, : found.shape[1]] = np.where(found >= 0, people[found], -1)
        return shown, (shown >= 0).mean(axis=1)

    def marks(self, shown: np.ndarray, own: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
        """For each group with enough questions and each metric: the value, then its resamples."""
        data, marks = self.past.data, {}
        share = (data.people.touched.sum(axis=0) + 1) / (len(np.unique(data.events.person)) + 1)
        for group, (rows, wanted) in self.groups.items():
            if not self.size(group)["enough"]:
                continue
            found, draws = shown[rows], metrics.Bootstrap(self.units[rows])
            each = metrics.accuracy(found, wanted) | {"own": own[rows]}
            if self.goal != Goal.AUDIENCE:
                each["diversity"] = metrics.diversity(found, data.items.vectors)
                each["novelty"] = metrics.novelty(found, share)
            marks[group] = {name: draws.means(values) for name, values in each.items()}
            audience = self.goal == Goal.AUDIENCE
            offered = self.people if audience else int(self.past.shelf.offered.sum())
            marks[group]["coverage"] = draws.coverage(found, wanted.shape[1], offered)
        return marks

    def rating_errors(self, target: Target) -> dict[str, np.ndarray]:
        """Against the held-back stars of known people. With no opinion, it guesses the mean."""
        past, future = self.past, self.holdout.future
        stars, known = past.data.people.ratings, past.data.events.person
        future = future[future.of("rating") & ~np.isnan(future.value)]
        people = np.intersect1d(future.person, known)
        people = np.sort(np.random.default_rng(0).permutation(people)[:MOST_QUESTIONS])
        if len(people) < FEWEST or not stars.nnz:
            return {}
        rated = future[np.isin(future.person, people)]
        items, column = np.unique(rated.item, return_inverse=True)
        row, guess = np.searchsorted(people, rated.person), np.zeros(len(rated))
        scorer, history = self.bench.scorer(target), past.data.people[people]
        for block in questions.blocks(history, items, target.goal, people=people):
            scores: Any = scorer.answer(block.ask, None).scores
            dense = scores.toarray() if sp.issparse(scores) else scores
            dense = np.broadcast_to(dense, (len(block.rows), len(items)))
            here = np.isin(row, block.rows)
            guess[here] = dense[row[here] - block.rows[0], column[here]]
        draws, mean = metrics.Bootstrap(row), stars.data.mean()
        return {
            "rmse": draws.means((np.where(guess > 0, guess, mean) - rated.value) ** 2) ** 0.5,
            "rmse_of_mean": draws.means((mean - rated.value) ** 2) ** 0.5,
            "predicted": draws.means((guess > 0).astype(float)),
        }

    @property
    def people(self) -> int:
        return int(np.count_nonzero(self.past.visitors[np.unique(self.past.data.events.person)]))

    def _groups(self) -> Iterator[tuple[str, np.ndarray, Matrix]]:
        """Each group's cases and their right answers."""
        wanted, unsold = self._wanted(self.cases), np.isnan(self.past.data.first_sold)
        known = np.array([not case.newcomer for case in self.cases], bool)
        masks = {OVERALL: known}
        carts = np.array([len(case.question.items) > 1 for case in self.cases], bool)
        if carts.any():
            masks |= {"one item": ~carts, "carts": carts}
        if self.goal.about_items:
            masks["new items"] = np.array([unsold[case.items].all() for case in self.cases], bool)
        for name, mask in masks.items():
            yield name, np.flatnonzero(mask), wanted[np.flatnonzero(mask)]
        if self.goal in (Goal.PERSONAL, Goal.POPULAR):
            new = scaled(wanted, rows=known, columns=unsold)
            rows = np.unique(row_numbers(new)[new.data > 0])
            yield "new items", rows, new[rows]
        if self.goal == Goal.PERSONAL:
            yield "new visitors", np.flatnonzero(~known), wanted[np.flatnonzero(~known)]

    def _wanted(self, asked: list[Case]) -> Matrix:
        width = len(self.past.visitors if self.goal == Goal.AUDIENCE else self.past.data.items)
        rows = np.repeat(np.arange(len(asked)), [len(case.wanted) for case in asked])
        columns = np.concatenate([np.zeros(0, int), *(case.wanted for case in asked)])
        return sparse(1, rows, columns, (len(asked), width))
