"""The usual recommenders, each over a grid of settings. A model turns rows of given items into a
score for every item."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import scipy.sparse as sp
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender, TFIDFRecommender
from scipy import linalg
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn

LARGEST_EASE = 13_000  # best sellers; its work grows with the cube

Matrix = sp.csr_matrix
Model = Callable[[Matrix], np.ndarray]
Models = Iterator[tuple[str, Model]]


def linear(*factors: Matrix) -> Model:
    def scores(given: Matrix) -> np.ndarray:
        for factor in factors:
            given = given @ factor
        return given.toarray()

    return scores


def constant(scores: np.ndarray) -> Model:
    return lambda given: np.broadcast_to(scores, (given.shape[0], len(scores)))


def tf_idf(items: pd.DataFrame) -> Matrix:
    """Items by words. One word is added to all, for catalogues that have none."""
    described = items.drop(columns="item").select_dtypes(exclude="number").fillna("")
    texts = [" ".join([*row, "item"]) for row in described.itertuples(index=False)]
    return TfidfVectorizer(sublinear_tf=True).fit_transform(texts)


def popularity(events: pd.DataFrame, width: int) -> Models:
    def sales(half_life: float) -> np.ndarray:
        return np.bincount(events["column"], 0.5 ** (events["age"] / half_life), width)

    yield "best sellers", constant(sales(np.inf))
    for days in (3, 7, 14) if events["age"].any() else ():
        yield "trend", constant(sales(days))
        for power in (0.5, 0.8, 1):
            yield "trend", constant(sales(days) / (sales(90) + 20) ** power)


def sequential_rules(events: pd.DataFrame, width: int) -> Models:
    """Ludewig and Jannach (2018). Each person's events are together and in order."""
    rules = Matrix((width, width), dtype=np.float32)
    for distance in range(1, 11):
        later = events.groupby("who")["column"].shift(-distance).dropna().astype(int)
        pairs = (events["column"][later.index], later)
        rules += Matrix((np.full(len(later), 1 / distance, np.float32), pairs), rules.shape)
    for reverse in (0, 0.5, 1):
        both = rules + reverse * rules.T
        for weights in (normalize(both, "l1"), normalize(both.sqrt())):
            yield "sequential rules", linear(weights)


def voters(rows: Matrix, index: Matrix, count: int, power: int, given: Matrix) -> np.ndarray:
    return (sp_matmul_topn(given, index, top_n=count).power(power) @ rows).toarray()


def session_knn(visits: Matrix, ages: np.ndarray) -> Models:
    """Similar visits vote. Rare products and recent visits count more."""
    rarity = np.log1p(visits.shape[0] / (1 + visits.getnnz(axis=0))).astype(np.float32)
    for half_life in (np.inf, ages.max() / 4):
        recent = normalize(visits).multiply(0.5 ** (ages[:, None] / half_life))
        index = Matrix(recent.multiply(rarity).T, dtype=np.float32)
        for count, power in product((100, 500), (1, 2)):
            yield "session kNN", partial(voters, visits, index, count, power)


def collaborative(rows: Matrix) -> Models:
    """From people, orders or visits by items."""
    for kind, count in product((CosineRecommender, TFIDFRecommender, BM25Recommender), (50, 300)):
        neighbours = kind(K=count)
        neighbours.fit(rows.astype(float), show_progress=False)
        yield "item kNN", linear(neighbours.similarity)
    if rows.shape[1] > 2 * LARGEST_EASE:
        return  # the rest would take hours, and leave most of the catalogue out
    yield "co-occurrence", linear(rows.T.tocsr(), rows)
    index = normalize(rows).T.tocsr()
    for count, power in ((50, 1), (200, 1), (200, 2), (800, 2)):
        yield "user kNN", partial(voters, rows, index, count, power)
    for factors, alpha in ((32, 2), (64, 1), (64, 5), (128, 20)):
        als = AlternatingLeastSquares(factors, regularization=10, alpha=alpha, random_state=0)
        als.fit(rows, show_progress=False)
        yield "ALS", partial(_solved, als)
    sales = rows.getnnz(axis=0)
    head = np.argsort(-sales, kind="stable")[: min(LARGEST_EASE, np.count_nonzero(sales))]
    for ridge in (50, 200, 700, 3000):
        yield "EASE", partial(_spread, head, _ease(rows[:, head], ridge))


def _solved(als: AlternatingLeastSquares, given: Matrix) -> np.ndarray:
    return als.recalculate_user(np.arange(given.shape[0]), given) @ als.item_factors.T


def _ease(rows: Matrix, ridge: float) -> np.ndarray:
    """Steck (2019)."""
    gram = (rows.T @ rows + ridge * sp.eye(rows.shape[1], dtype=np.float32)).toarray()
    precision = linalg.inv(gram, overwrite_a=True, assume_a="pos")
    weights = np.ascontiguousarray(precision / -np.diag(precision))
    np.fill_diagonal(weights, 0)
    return weights


def _spread(head: np.ndarray, weights: np.ndarray, given: Matrix) -> np.ndarray:
    scores = np.full(given.shape, -1e9, np.float32)
    scores[:, head] = given[:, head] @ weights
    return scores
