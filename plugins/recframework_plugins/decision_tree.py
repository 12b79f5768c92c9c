"""A decision tree for each person, grown from the history that it is asked about."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from recframework import sdk
from recframework_plugins.id3 import OTHER, Grower, Tree
from recframework_plugins.questions import Branch, Questions

HALF_LIFE_DAYS = 180  # decides which items a long history keeps as examples
MIN_PASSED_OVER = 40
YES_PER_NO = 3  # with more likes than this for each dislike, dislikes alone teach too little
RIVALS_SHOWN = 5
KEPT_TREES = 1000
SALES_HALF_LIFE = 30  # days
UNSOLD, UNLIKE = 0.02, 0.05  # what a product keeps with no sales, or with nothing in common

FOR_SHOPPER = sdk.gettext_noop("Fits what you tend to choose ({words})")
FOR_AUDIENCE = sdk.gettext_noop("Fits what they tend to choose ({words})")


@dataclass
class PersonalTree:
    """One person's tree. `columns` maps the tree's answers to the catalogue's."""

    root: Tree
    questions: Questions
    columns: np.ndarray
    starts: np.ndarray

    def leaves(self, items: np.ndarray) -> Iterator[tuple[Tree, np.ndarray, tuple[Branch, ...]]]:
        """Each leaf that the items reach, their positions, and the answers given on the way."""
        pending: list[tuple[Tree, np.ndarray, tuple[Branch, ...]]]
        pending = [(self.root, np.arange(len(items)), ())]
        while pending:
            node, here, path = pending.pop()
            if not node.branches:
                yield node, here, path
            for answer, child in node.branches.items():
                if not len(here):
                    break
                if answer == OTHER:  # always the last
                    pending.append((child, here, path))
                else:
                    gives = self.questions.gives(self.columns[answer], items[here])
                    pending.append((child, here[gives], (*path, self.answer(answer))))
                    here = here[~gives]

    def scores(self, items: np.ndarray) -> np.ndarray:
        """From -1 (surely not) through 0 (like any item) to 1 (surely), whoever the person is."""
        scores, usual = np.zeros(len(items), np.float32), self.root.chance
        for leaf, here, _ in self.leaves(items):
            if change := leaf.chance - usual:
                scores[here] = change / (1 - usual if change > 0 else usual)
        return scores

    def answer(self, column: int) -> Branch:
        return self.questions.answers[self.columns[column]]

    def drawn(self, node: Tree, branch: str = "") -> sdk.Node:
        figures = {"yes": node.yes, "no": node.total - node.yes, "entropy": node.entropy}
        if node.gains is None:
            verdict = "yes" if node.chance > self.root.chance else "no"
            label = "no opinion" if node.chance == self.root.chance else verdict
            return sdk.Node(label, figures | {"chance": node.chance}, branch=branch)
        figures["gain"] = float(node.gains[node.question])
        rivals = [q for q in np.argsort(-node.gains, kind="stable") if q != node.question]
        for rival in rivals[:RIVALS_SHOWN]:
            if (gain := float(node.gains[rival])) > 1e-9:
                figures[f"gain of {self.answer(self.starts[rival]).question}"] = gain
        children = [
            self.drawn(child, "otherwise" if answer == OTHER else self.answer(answer).branch)
            for answer, child in node.branches.items()
            if child.total
        ]
        return sdk.Node(self.answer(self.starts[node.question]).question, figures, children, branch)


class DecisionTree(sdk.Recommender):
    """Learns each person's own rules, such as "Telugu, then rock", from the items' attributes."""

    name = "decision-tree"
    reason = sdk.gettext_noop("Fits the pattern of earlier choices")
    goals = {sdk.Goal.PERSONAL, sdk.Goal.AUDIENCE}
    new_items = True
    shortlist = True
    _grown: tuple[sdk.History | None, dict[int, PersonalTree]] = (
        None,
        {},
    )  # for the reasons that follow

    class Params(sdk.Params):
        max_depth: int = sdk.Field(6, ge=1, le=30, description="The most questions on one path")
        min_leaf: int = sdk.Field(2, ge=1, description="The fewest items that make a branch")
        caution: float = sdk.Field(
            1.0, ge=0, description="How much a split must gain; 0 splits on any gain, and overfits"
        )
        examples: int = sdk.Field(
            100, ge=2, le=5000, description="The most items of one history to learn from"
        )
        passed_over: int = sdk.Field(
            2,
            ge=0,
            le=20,
            description="Untouched items taken as a no for each yes, when dislikes are too few",
        )
        words: Literal["auto", "always", "never"] = sdk.Field(
            "auto", description="Ask about words; auto does when the items have no categories"
        )
        order_leaves: bool = sdk.Field(
            True,
            description="In a leaf, put first what sells and is most like the person's choices",
        )

    def fit(self, data: sdk.Dataset) -> sdk.State:
        # One order for everyone, so that chance favours nobody in an audience. An item added
        # later is not in it: nobody can have passed that over.
        sample = np.random.default_rng(0).permutation(len(data.items)).astype(np.int32)
        sales = data.people.aged(SALES_HALF_LIFE).liked.sum(axis=0)
        return {"sample": sample, "sales": sales / sales.max(initial=1e-9)}

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        scores = self._leaves(data, state, ask)
        if not self.params.order_leaves or ask.goal == sdk.Goal.AUDIENCE:
            return scores
        # A leaf gives many products one chance, and ties would break by key.
        profiles = sdk.unit_rows(ask.history.faded(days=HALF_LIFE_DAYS).liked @ data.items.vectors)
        unsold = np.zeros(len(data.items) - len(state["sales"]))
        appeal = np.sqrt(np.r_[state["sales"], unsold][ask.candidates] + UNSOLD)
        if isinstance(scores, np.ndarray):
            alike = sdk.dense_product(profiles, data.items.vectors[ask.candidates].T).clip(0)
            return np.where(scores > 0, scores * appeal * (alike + UNLIKE), scores)
        yes = np.flatnonzero(scores.data > 0)
        rows, columns = scores.tocoo().row[yes], scores.indices[yes]
        alike = data.items.dots(profiles, rows, ask.candidates[columns]).clip(0)
        scores.data[yes] *= appeal[columns] * (alike + UNLIKE)
        return scores

    def _leaves(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        shape, wanted = (len(ask), len(ask.candidates)), ask.shortlist
        # A shorter history cannot make a branch.
        long = np.diff(ask.history.weights.indptr) >= self.params.min_leaf
        if wanted is None:
            scores = np.zeros(shape, np.float32)
            for row, taste in self._tastes(data, state, ask.history, np.flatnonzero(long)):
                scores[row] = taste.scores(ask.candidates)
            return scores
        listed = wanted.astype(np.float32) * 0
        rows = np.flatnonzero(np.diff(listed.indptr) * long)
        for row, taste in self._tastes(data, state, ask.history, rows):
            cells = slice(*listed.indptr[row : row + 2])
            listed.data[cells] = taste.scores(ask.candidates[listed.indices[cells]])
        return listed

    def explain(
        self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask, rows: np.ndarray, items: np.ndarray
    ) -> list[sdk.Reason]:
        text = FOR_AUDIENCE if ask.goal == sdk.Goal.AUDIENCE else FOR_SHOPPER
        reasons = [sdk.Reason(self.reason)] * len(rows)
        for row, taste in self._tastes(data, state, ask.history, np.unique(rows)):
            results = np.flatnonzero(rows == row)
            for _, here, path in taste.leaves(items[results]):
                public = (a.phrase for a in path if a.attribute not in data.items.private)
                if words := tuple(filter(None, public)):
                    for result in results[here]:
                        reasons[result] = sdk.Reason(text, words=words)
        return reasons

    def describe(self, data: sdk.Dataset, state: sdk.State, history: sdk.History) -> sdk.Node:
        [(_, taste)] = self._tastes(data, state, history, np.arange(1))
        return taste.drawn(taste.root)

    def _tastes(
        self, data: sdk.Dataset, state: sdk.State, history: sdk.History, rows: np.ndarray
    ) -> Iterator[tuple[int, PersonalTree]]:
        words = self.params.words
        questions = data.remember((Questions, words), lambda: Questions(data.items, words))
        weights = history.faded(days=HALF_LIFE_DAYS).weights
        if self._grown[0] is not history:
            self._grown = history, {}
        grown = self._grown[1]
        for row in rows.tolist():
            own = slice(*weights.indptr[row : row + 2])
            taste = grown.get(row) or self._grow(
                questions, state, weights.indices[own], weights.data[own]
            )
            if len(grown) < KEPT_TREES:
                grown[row] = taste
            yield row, taste

    def _grow(
        self, questions: Questions, state: sdk.State, touched: np.ndarray, weights: np.ndarray
    ) -> PersonalTree:
        params = self.params
        strongest = np.argsort(-np.abs(weights), kind="stable")[: params.examples]
        items, labels = touched[strongest], weights[strongest] > 0
        yes = int(labels.sum())
        if params.passed_over and yes > YES_PER_NO * (len(labels) - yes):
            count = max(params.passed_over * yes, MIN_PASSED_OVER)
            sample = state["sample"][: count + len(touched)]
            untouched = touched.take(touched.searchsorted(sample), mode="clip") != sample
            items = np.concatenate([items, sample[untouched][:count]])
            labels = np.concatenate([labels, np.zeros(len(items) - len(labels), bool)])

        # An answer that only sampled items give says nothing about this person.
        columns, table = questions.table(items, own=len(strongest), at_least=params.min_leaf)
        starts = np.flatnonzero(np.diff(questions.question[columns], prepend=-1))
        attributes = questions.attribute[columns[starts]]
        rivals = np.bincount(attributes)[attributes]
        guards = params.max_depth, params.min_leaf, params.caution
        root = Grower(table, labels, starts, rivals, *guards).grow()
        return PersonalTree(root, questions, columns, starts)


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [DecisionTree]
