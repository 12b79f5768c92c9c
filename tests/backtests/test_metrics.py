from itertools import combinations
from math import log2

import numpy as np
import pytest
from sklearn.metrics import ndcg_score, precision_score, recall_score

from recframework import sdk
from recframework.engine.backtests import metrics


def test_accuracy_as_worked_out_on_paper():
    lists = np.array([[4, 0, 2], [1, 2, 3], [3, -1, -1], [-1, -1, -1], [0, 1, 2]])
    wanted = [[1, 0, 1, 0, 0], [1, 0, 0, 0, 0], [0, 0, 0, 1, 1], [0, 0, 0, 0, 1], [1, 1, 1, 1, 1]]
    found = metrics.accuracy(lists, sdk.Matrix(np.array(wanted, "f")))
    ideal = 1 + 1 / log2(3)
    assert found["ndcg"] == pytest.approx([(1 / log2(3) + 1 / 2) / ideal, 0, 1 / ideal, 0, 1])
    assert found["recall"] == pytest.approx([1, 0, 1 / 2, 0, 3 / 5])
    assert found["precision"] == pytest.approx([2 / 3, 0, 1 / 3, 0, 1])
    assert found["hit_rate"].tolist() == [1, 0, 1, 0, 1]


@pytest.mark.parametrize("k", [1, 5, 12])
def test_accuracy_agrees_with_scikit_learn(k):
    random = np.random.default_rng(k)
    scores, wanted = random.random((50, 30)), random.random((50, 30)) < 0.2
    wanted[:, 0] = True
    lists = np.argsort(-scores)[:, :k]
    shown = scores >= np.sort(scores)[:, [-k]]
    found = metrics.accuracy(lists, sdk.Matrix(wanted.astype("f")))
    assert found["ndcg"].mean() == pytest.approx(ndcg_score(wanted, scores, k=k))
    assert found["recall"].mean() == pytest.approx(recall_score(wanted, shown, average="samples"))
    assert found["precision"].mean() == pytest.approx(
        precision_score(wanted, shown, average="samples")
    )


def test_diversity_is_one_less_the_mean_cosine():
    random = np.random.default_rng(0)
    vectors = sdk.unit_rows(sdk.Matrix(random.random((9, 5)) * (np.arange(9) > 0)[:, None]))
    lists, cosines = np.array([[0, 3, 5, 8], [2, 1, -1, -1]]), (vectors @ vectors.T).toarray()
    pairs = [[cosines[pair] for pair in combinations(row[row >= 0], 2)] for row in lists]
    assert metrics.diversity(lists, vectors) == pytest.approx([1 - np.mean(p) for p in pairs], 1e-4)
    assert np.isnan(metrics.diversity(np.array([[4, -1]]), vectors)).all()


def test_novelty_and_coverage_as_worked_out_on_paper():
    lists = np.array([[0, 1], [2, -1], [-1, -1]])
    found = metrics.novelty(lists, np.array([1, 1 / 4, 1 / 8, 1 / 16]))
    assert found == pytest.approx([1, 3, np.nan], nan_ok=True)
    draws = metrics.Bootstrap(np.arange(3))
    assert draws.means(found)[0] == 2
    assert draws.coverage(lists, 5, offered=4)[0] == 3 / 4


def test_an_interval_holds_the_truth_about_19_times_in_20():
    random, draws = np.random.default_rng(0), metrics.Bootstrap(np.arange(200))
    figures = [metrics.figure(draws.means(1.0 * (random.random(200) < 0.3))) for _ in range(400)]
    assert 0.91 < np.mean([each["low"] <= 0.3 <= each["high"] for each in figures]) < 0.98


def test_asking_about_an_order_three_times_is_no_more_evidence():
    values = np.random.default_rng(0).random(50)
    once = metrics.figure(metrics.Bootstrap(np.arange(50)).means(values))
    thrice = metrics.figure(metrics.Bootstrap(np.arange(50).repeat(3)).means(values.repeat(3)))
    assert thrice == pytest.approx(once)


def test_a_small_steady_lead_is_clear_and_a_lucky_one_is_not():
    random, draws = np.random.default_rng(0), metrics.Bootstrap(np.arange(100))
    values = random.random(100)
    assert metrics.clearly_above(draws.means(values + 0.01), draws.means(values))
    assert not metrics.clearly_above(draws.means(values[::-1] + 0.01), draws.means(values))
