"""The peers on a task's questions. Each keeps its best figure, which favours it."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from benchmarks import peers
from benchmarks.peers import Matrix, Model, Models
from benchmarks.public_data import Question, Task, figure, length

WINDOWS = (np.inf, 120, 60, 30)  # days of orders that a model learns from
HALF_LIVES = (np.inf, 90, 20, 4, 1.5)  # days, over which a person's history fades
STEP_FADES = (0.01, 0.5, 0.7, 0.85)  # in a visit: what remains of an event for each later one
PERSONAL, BASKETS = ("for-you", "sort", "mid-visit"), ("others-also-bought", "cart")


class Contest:
    def __init__(self, task: Task) -> None:
        self.task, self.items = task, pd.Index(task.items["item"])
        events = task.history.assign(column=self.items.get_indexer(task.history["item"]), age=0.0)
        if "timestamp" in events:
            events["age"] = (events["timestamp"].max() - events["timestamp"]) / pd.Timedelta(days=1)
        self.events = events.assign(who=events["session" if "session" in events else "user"])
        self.known = self.events.dropna(subset="who")
        self.best: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self.inputs = {name: list(self._inputs(name)) for name in task.questions}

    def run(self) -> dict[str, dict[str, float]]:
        """For each placement, each peer's figure."""
        width, words = len(self.items), peers.tf_idf(self.task.items)
        with warnings.catch_warnings(action="ignore"):
            content = iter([("TF-IDF", peers.linear(words, words.T.tocsr()))])
            self._enter(content, *PERSONAL, *BASKETS, "similar-items")
            self._enter(peers.popularity(self.events, width), *PERSONAL, *BASKETS)
            self._enter(self._audiences(words), "audience")
            self._enter(self._reorders(), "buy-again")
            has_orders = "basket" in self.events
            if self.events["age"].any() and not has_orders:
                self._enter(peers.sequential_rules(self.known, width), *PERSONAL)
                ages = self.known.groupby("who", sort=False)["age"].min().to_numpy()
                self._enter(peers.session_knn(self._rows("who", np.inf), ages), "mid-visit")
            for days in WINDOWS if has_orders else WINDOWS[:1]:
                self._enter(peers.collaborative(self._rows("who", days)), *PERSONAL)
                if has_orders:
                    self._enter(peers.collaborative(self._rows("basket", days)), *BASKETS)
        return self.best

    def _enter(self, models: Models, *placements: str) -> None:
        asked = [name for name in placements if name in self.task.questions]
        for peer, model in models if asked else ():
            for name in asked:
                found = (self._figure(name, model, given) for given in self.inputs[name])
                self.best[name][peer] = max(self.best[name][peer], *found)

    def _figure(self, placement: str, model: Model, given: Matrix) -> float:
        questions, n, figures = self.task.questions[placement], length(placement), []
        keys = self.known["who"].unique() if placement == "audience" else self.items.to_numpy()
        for start in range(0, len(questions), 500):
            block = given[start : start + 500]
            scores = np.array(model(block), np.float32)
            if placement not in ("audience", "buy-again"):
                scores[block.nonzero()] = -np.inf
            for question, row in zip(questions[start:], scores, strict=False):
                among = self.items.get_indexer(question.among) if question.among else None
                among = np.argpartition(-row, n)[:n] if among is None else among
                shown = keys[among[np.argsort(-row[among], kind="stable")[:n]]]
                figures.append(figure(placement, shown, question))
        return fmean(figures)

    def _inputs(self, placement: str) -> Iterator[Matrix]:
        """What each question gives a model, in each of the ways that a history may fade."""
        questions = self.task.questions[placement]
        if placement == "buy-again":
            rows = pd.Index([question.about[0] for question in questions]).get_indexer(
                self.known["who"]
            )
            own, shape = self.known[rows >= 0], (len(questions), len(self.items))
            for days in (np.inf, 120, 60, 30):
                yield Matrix((0.5 ** (own["age"] / days), (rows[rows >= 0], own["column"])), shape)
            return
        if placement not in PERSONAL:
            yield self._matrix([dict.fromkeys(q.about, 1.0) for q in questions])
            return
        asked = self.known[self.known["who"].isin({who for q in questions for who in q.about})]
        pasts = {who: own for who, own in asked.groupby("who")}  # noqa: C416
        if placement == "mid-visit":
            for fade in STEP_FADES:
                yield self._matrix([_by_steps(q, pasts, fade) for q in questions])
            return
        for half_life in HALF_LIVES if asked["age"].any() else HALF_LIVES[:1]:
            faded = {who: _by_days(own, half_life) for who, own in pasts.items()}
            yield self._matrix([faded[q.about[0]] for q in questions])

    def _reorders(self) -> Models:
        """Each person's own counts, times some power of what sells lately."""
        lately = 0.5 ** (self.known["age"] / 14)
        trend = np.bincount(self.known["column"], lately, len(self.items)) + 0.1
        for power in (0, 0.15, 0.3, 0.6):
            name = "counts times trend" if power else "own counts"
            yield name, peers.linear(Matrix(sp.diags(trend**power)))

    def _audiences(self, words: Matrix) -> Models:
        """Here a model scores people."""
        people = pd.factorize(self.known["who"])[0]
        for half_life in HALF_LIVES[:3]:
            weights = (0.5 ** (self.known["age"] / half_life), (people, self.known["column"]))
            rows = Matrix(weights, (people.max() + 1, len(self.items)))
            rows = rows.sign() if half_life == np.inf else rows
            yield "best customers", peers.constant(np.ravel(rows.sum(axis=1)))
            for profiles in (rows @ words, normalize(rows @ words)):
                yield "TF-IDF", peers.linear(words, profiles.T.tocsr())

    def _rows(self, by: str, days: float) -> Matrix:
        events = self.events[self.events["age"] <= days].dropna(subset=by)
        rows, names = pd.factorize(events[by])
        cells = (np.ones(len(rows), np.float32), (rows, events["column"]))
        return Matrix(cells, (len(names), len(self.items))).sign()

    def _matrix(self, rows: Sequence[dict[str, float]]) -> Matrix:
        # What has faded away still counts as seen.
        weights = [weight + 1e-6 for row in rows for weight in row.values()]
        columns = self.items.get_indexer([item for row in rows for item in row])
        starts = np.cumsum([0, *map(len, rows)])
        return Matrix((weights, columns, starts), (len(rows), len(self.items)), dtype=np.float32)


def _by_days(events: pd.DataFrame, half_life: float) -> dict[str, float]:
    latest = events.groupby("item")["age"].min()
    return (0.5 ** ((latest - latest.min()) / half_life)).to_dict()


def _by_steps(question: Question, pasts: dict[str, pd.DataFrame], fade: float) -> dict[str, float]:
    items = [*(item for who in question.about for item in pasts[who]["item"]), *question.fresh]
    return {item: fade ** (len(items) - step) for step, item in enumerate(items, 1)}
