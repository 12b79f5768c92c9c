"""One placement's held-back questions, put to one strategy after another."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from recframework.core.goals import Goal, Situation
from recframework.engine.backtests import metrics
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.learning import memory_store
from recframework.engine.learning.cases import Case, cases
from recframework.engine.learning.holdout import hold_back
from recframework.engine.plan import Target
from recframework.engine.reports import Group
from recframework.engine.scoring import questions
from recframework.engine.scoring.scorers import Scorers
from recframework.models import Placement
from recframework.sdk import Matrix, scaled, sparse
from recframework.sdk.matrices import row_numbers
from recframework.sdk.ranks import best
from recframework.serving import config
from recframework.serving.ranking import rank
from recframework.serving.rules import PINNED, RuleBook
from recframework.serving.sorting import sort

MOST_QUESTIONS, MOST_AUDIENCES = 3000, 200
FEWEST = 30  # people, orders or products: with fewer, a group gets no figure
AUDIENCE_CELLS = 5_000_000  # products times people that are scored at once
OVERALL = "overall"
FALLBACK = "fallback"  # heads their picks, to tell them from those of the strategy on trial


class Evaluator:
    """`targets` are all whose lists may be read. Only `scorers` fits, and it has only the past."""

    def __init__(self, snapshot: Snapshot, goal: Goal, repeats: bool, targets: list[Target]):
        self.holdout = hold_back(snapshot.drawing_on(targets[0].catalogs))
        self.goal, self.targets = goal, targets
        self.past = self.holdout.past
        limit = MOST_QUESTIONS if goal.is_served else MOST_AUDIENCES
        asked = (cases(self.holdout, goal, repeats, each, limit) for each in goal.situations)
        self.scorers, self.cases = Scorers(self.past), [case for some in asked for case in some]
        self.stores = list(memory_store.by_scope(self.past, self.cases)) if goal.is_served else []
        self.units = np.array([case.unit for case in self.cases], np.int64)
        self.groups = {name: (rows, wanted) for name, rows, wanted in self._groups()}

    def size(self, group: str) -> Group:
        rows, _ = self.groups[group]
        units = len(np.unique(self.units[rows]))
        return Group(group, len(rows), units, units >= FEWEST)

    def served(
        self,
        target: Target,
        fallbacks: list[Target],
        placement: Placement,
        k: int,
        alone: bool,
        ruled: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        """What the placement would have shown with this target, and how much was its own."""
        loaded = config.load(memory_store.manifest(self.past))
        slot = loaded.slot(placement)
        if alone:
            bare = Placement(
                goal=placement.goal, repeats=placement.repeats, catalogs=placement.catalogs
            )
            slot = replace(slot, placement=bare)
        if alone or not ruled:
            slot = replace(slot, rules=RuleBook())
        shown, own = np.full((len(self.cases), k), -1), np.zeros(len(self.cases))
        for store, rows in self.stores:
            primary = store.put(0, self.scorers.recipe(target))
            others = enumerate(map(self.scorers.recipe, fallbacks), 1)
            slot = replace(
                slot, primary=primary, fallbacks=[store.put(*o, FALLBACK) for o in others]
            )
            for row in rows:
                if (question := self.cases[row].question).within is None:
                    picks = rank(loaded, slot, question, store, k).picks
                else:
                    _, found = sort(loaded, slot, question, store, list(question.within))
                    picks = [found.pick(at) for at in range(min(k, len(found.refs)))]
                shown[row, : len(picks)] = [store.numbers[pick.ref] for pick in picks]
                own[row] = sum(p.heading != FALLBACK and p.strategy != PINNED for p in picks) / k
        return shown, own

    def audiences(self, target: Target, m: int) -> tuple[np.ndarray, np.ndarray]:
        shown, scorer = np.full((len(self.cases), m), -1), self.scorers.scorer(target)
        for scope in self.past.scopes:
            people = questions.people_in(self.past, scope)
            rows = [row for row, case in enumerate(self.cases) if case.question.scope == scope]
            step = max(1, AUDIENCE_CELLS // max(len(people), 1))
            for start in range(0, len(rows), step):
                some = rows[start : start + step]
                items = np.array([self.cases[row].items[0] for row in some])
                block = questions.audience_block(self.past, people, items, scope)
                scores = scorer.answer(block).scores
                found = best(scores, len(items), m, block.excluded)
                shown[some, : found.shape[1]] = np.where(found >= 0, people[found], -1)
        return shown, (shown >= 0).mean(axis=1)

    def measure(self, shown: np.ndarray, own: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
        """For each group with enough questions and each metric: the value, then its resamples."""
        data, measured = self.past.data, {}
        share = (data.people.touched.sum(axis=0) + 1) / (len(np.unique(data.events.person)) + 1)
        for group, (rows, wanted) in self.groups.items():
            if not self.size(group).enough:
                continue
            found, draws = shown[rows], metrics.Bootstrap(self.units[rows])
            each = metrics.accuracy(found, wanted) | {"own": own[rows]}
            each["overlap"] = metrics.overlap(found, wanted.shape[1])
            if self.goal.is_served:
                each["diversity"] = metrics.diversity(found, data.items.vectors)
                each["novelty"] = metrics.novelty(found, share)
            measured[group] = {name: draws.means(values) for name, values in each.items()}
            audience = not self.goal.is_served
            offered = self.people if audience else int(self.past.item_table.offered.sum())
            measured[group]["coverage"] = draws.coverage(found, wanted.shape[1], offered)
        return measured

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
        scorer, history = self.scorers.scorer(target), past.data.people[people]
        for block in questions.blocks(history, items, target.goal, history.touched * 0, people):
            scores: Any = scorer.answer(block).scores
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

        def among(*situations: Situation) -> np.ndarray:
            return np.flatnonzero([case.situation in situations for case in self.cases])

        groups, visits = dict[str, np.ndarray](), among(Situation.NEW, Situation.RETURNING)
        overall = np.setdiff1d(among(*Situation), np.r_[visits, among(Situation.CATEGORY)])
        if len(np.unique(self.units[overall])) < FEWEST <= len(np.unique(self.units[visits])):
            overall = visits  # a shop of anonymous visitors
        if len(among(Situation.CART)):
            groups |= {each.value: among(each) for each in (Situation.ITEM, Situation.CART)}
        if self.goal.about_items:
            groups["new items"] = np.flatnonzero([unsold[c.items].all() for c in self.cases])
        for name, rows in ({OVERALL: overall} | groups).items():
            yield name, rows, wanted[rows]
        if self.goal.is_served and not self.goal.about_items:
            new = scaled(wanted, rows=np.isin(np.arange(len(self.cases)), overall), columns=unsold)
            rows = np.unique(row_numbers(new)[new.data > 0])
            yield "new items", rows, new[rows]
        if Situation.NEW in self.goal.situations:
            yield "mid-visit", visits, wanted[visits]
            for situation in (Situation.NEW, Situation.CATEGORY):
                yield situation.value, among(situation), wanted[among(situation)]

    def _wanted(self, asked: list[Case]) -> Matrix:
        width = len(self.past.visitors if not self.goal.is_served else self.past.data.items)
        rows = np.repeat(np.arange(len(asked)), [len(case.wanted) for case in asked])
        columns = np.concatenate([np.zeros(0, int), *(case.wanted for case in asked)])
        return sparse(1, rows, columns, (len(asked), width))
