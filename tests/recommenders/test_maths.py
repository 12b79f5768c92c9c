"""Our own arithmetic against the plain, slow way, on seeded random input."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recframework import sdk
from recframework.core import blend, kinds, rows, words
from recframework.sdk import matrices, products, ranks

seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None)
randoms = st.integers(0, 2**32).map(np.random.default_rng)


def table(random, rows=None, columns=None):
    """Small, with ties, gaps and negative values."""
    shape = (rows or random.integers(1, 6), columns or random.integers(1, 9))
    return (random.integers(-2, 5, shape) * (random.random(shape) < random.random())).astype("f")


@seeded
@given(randoms, st.integers(1, 9), st.sampled_from(["dense", "sparse", "one row"]))
def test_best_ranks_positive_scores_with_ties_to_the_lower_column(random, top, form):
    full = table(random)
    if form == "one row":
        full[:] = full[0]
    barred = table(random, *full.shape) > 1
    asked = {"dense": full.copy(), "sparse": sdk.Matrix(full), "one row": full[:1]}[form]
    found = ranks.best(asked, len(full), top, sdk.Matrix(barred.astype("f")))
    for row, values, bars in zip(found, full, barred, strict=True):
        allowed = np.flatnonzero((values > 0) & ~bars)
        assert row[row >= 0].tolist() == sorted(allowed, key=lambda c: -values[c])[:top]


@seeded
@given(randoms)
def test_union_gather_and_as_matrix(random):
    full = table(random)
    lists = [random.integers(-1, full.shape[1], (len(full), random.integers(5))) for _ in range(3)]
    columns = ranks.union(lists)
    wanted = [sorted(set(row) - {-1}) for row in np.hstack(lists).tolist()]
    assert [row[row >= 0].tolist() for row in columns] == wanted
    kept = np.array([np.isin(np.arange(full.shape[1]), row) for row in wanted])
    for form in (full, sdk.Matrix(full)):
        back = ranks.as_matrix(columns, matrices.gather(form, columns), full.shape[1])
        assert (back.toarray() == full * kept).all()


@seeded
@given(randoms, st.integers(1, 9))
def test_product_keeps_each_rows_highest_positive_values(random, top):
    left = table(random)
    right = table(random, left.shape[1])
    found, full = sdk.product(sdk.Matrix(left), sdk.Matrix(right), top).toarray(), left @ right
    assert (found[found != 0] == full[found != 0]).all()
    for kept, row in zip(found, full, strict=True):
        assert sorted(kept[kept != 0]) == sorted(row[row > 0])[-top:]


@seeded
@given(randoms)
def test_a_product_is_the_same_whether_it_is_worked_out_dense_or_sparse(random):
    left = table(random)
    right = table(random, left.shape[1])
    factors, full = (sdk.Matrix(left), sdk.Matrix(right)), left @ right
    assert (sdk.dense_product(*factors) == full).all()
    with patch.object(products, "DENSE_CELLS", 10):
        assert (products.thinned(*factors, lambda part: part > 1).toarray() == (full > 1)).all()
    ask = sdk.Ask(None, np.flatnonzero(random.random(right.shape[1]) < 0.8))
    assert (ask.product(*factors).toarray() == full[:, ask.candidates]).all()
    assert (
        sdk.Matrix(ask.product(*factors, dense=True)).toarray() == full[:, ask.candidates]
    ).all()


@seeded
@given(randoms, st.sampled_from(["csr", "csc", "coo"]))
def test_a_product_of_masks_counts(random, form):
    left = table(random, 8) > 0
    right = table(random, left.shape[1]) > 0
    factors = (sdk.Matrix(mask).asformat(form) for mask in (left, right))
    with patch.object(products, "DENSE_CELLS", 1):
        assert (sdk.product(*factors, 9).toarray() == left.astype(int) @ right).all()


@seeded
@given(randoms)
def test_dots_and_similar_are_products_with_the_item_vectors(random):
    vectors = table(random)
    asking, blank = table(random, None, vectors.shape[1]), [""] * len(vectors)
    items = sdk.Items(blank, blank, blank, {}, {}, np.zeros(0), vectors=sdk.Matrix(vectors))
    full = asking @ vectors.T
    rows, columns = (random.integers(size, size=9) for size in full.shape)
    assert (items.dots(sdk.Matrix(asking), rows, columns) == full[rows, columns]).all()
    assert (items.similar(sdk.Matrix(asking), 1).toarray() == full).all()


@seeded
@given(randoms)
def test_scaling_leaves_its_input_alone(random):
    full = table(random, 5, 5)
    matrix, (rows, columns) = sdk.Matrix(full), random.random((2, 5))
    assert np.allclose(sdk.scaled(matrix, rows, columns).toarray(), full * np.outer(rows, columns))
    assert np.allclose(np.linalg.norm(sdk.unit_rows(matrix).toarray(), axis=1), full.any(axis=1))
    assert (sdk.without_diagonal(matrix).toarray() == full * (1 - np.eye(5))).all()
    assert (matrix.toarray() == full).all()


@seeded
@given(randoms, st.booleans())
def test_a_blend_does_not_depend_on_the_scale_of_a_signal(random, learned):
    full, names = table(random, 3), ["a", "b", "c"]
    mix = blend.Blend([(name, random.random(3).tolist()) for name in names], learned=learned)
    plain, rescaled = (
        mix.scores(mix.votes(names, blend.shares(full * scale)))
        for scale in (1, 10.0 ** random.integers(-6, 7, (3, 1)))
    )
    assert np.isfinite(plain).all()
    assert np.allclose(plain, rescaled, atol=1e-5)


@seeded
@given(randoms)
def test_in_turn_an_earlier_signal_wins_outright(random):
    full, names = table(random, 3), ["a", "b", "c"]
    mix = blend.Blend([(name, [1, 0, 0]) for name in names], in_turn=True)
    total = mix.scores(mix.votes(names, blend.shares(full)))
    expected = dict.fromkeys(
        c for row in full for c in np.argsort(-row, kind="stable") if row[c] > 0
    )
    assert [c for c in np.argsort(-total, kind="stable") if total[c] > 0] == list(expected)


def test_curves_rise_from_no_opinion_to_the_best():
    curves = blend.curves(np.linspace(0, 1, 50))
    assert (np.diff(curves) > 0).all()
    assert curves[:, [0, -1]] == pytest.approx(np.array([[0, 1]] * 3))


@seeded
@given(randoms, st.booleans())
def test_a_blend_applied_at_once_is_the_sum_of_its_votes(random, learned):
    share, names = blend.shares(table(random, rows=3)), ["a", "b", "c"]
    mix = blend.Blend([(name, random.normal(size=3).tolist()) for name in "ca"], learned=learned)
    plain = sum(
        weight * curve
        for name, weights in mix.weights
        for weight, curve in zip(weights, blend.curves(share[names.index(name)]), strict=True)
    )
    expected = np.exp(plain - plain.max()) if learned else plain
    assert np.allclose(mix.apply(names, share), expected, atol=1e-5)
    assert np.allclose(mix.scores(mix.votes(names, share)), expected, atol=1e-5)


@seeded
@given(randoms, st.lists(st.text(), max_size=6), st.booleans())
def test_a_row_keeps_its_reasons_and_each_signal_at_its_own_scale(random, texts, wide):
    items, anchors = random.integers(0, 2**32, (2, len(texts)))
    scores = (random.normal(size=(3, len(texts))) * [[1e-12], [1], [1e12]]).astype("f")
    wordings = [("strategy", text, text[:2], text[:1]) for text in texts]
    row = rows.Row(
        rows.encode(items, scores[1], scores, wordings, texts[::-1], anchors, 2**63 - 1, wide)
    )
    assert (row.items.tolist(), row.upto) == (items.tolist(), 2**63 - 1)
    error = np.abs(row.scores(np.arange(3)) - scores).T / np.abs(scores).max(axis=1, initial=1e-30)
    assert row.alone.tolist() == scores[1].tolist()
    assert error.max(initial=0) < (1e-6 if wide else 1e-3)
    for link, wording in enumerate(wordings):
        assert row.why(link) == (*wording, texts[::-1][link], anchors[link])


@seeded
@given(st.text(), st.text())
def test_words_ignore_case_and_spacing_and_join_up(one, other):
    assert words.fold(f" {words.fold(one)}\n") == words.fold(one)
    assert words.words(f"{one} , {other}") == words.words(f"{one} ") + words.words(f" {other}")
    assert all(words.search_terms(one))


@pytest.mark.parametrize(
    ("typed", "listed"),
    [
        ("ＴＥＡＰＯＴＳ", "teapot"),
        ("STRASSE", "Straße"),
        ("cafe\u0301", "Café"),
        ("cafe", "Café"),
        ("glasses", "glass"),
        ("boxes", "box"),
        ("cookies", "cookie"),
        ("batteries", "battery"),
        ("急須", "青い急須"),
    ],
)
def test_a_search_finds_other_forms_of_a_word(typed, listed):
    assert set(words.search_terms(typed)) <= set(words.search_terms(listed))


def random_history(random):
    size, names = random.integers(30), tuple(kinds.WEIGHTS)
    kind, stars = random.integers(len(names), size=size), random.integers(1, 6, size)
    rated = kind == names.index("rating")
    weight = np.where(rated, kinds.liking(stars, 5), np.array([*kinds.WEIGHTS.values()])[kind])
    person, item = random.integers(4, size=(2, size))
    value, age = np.where(rated, stars, np.nan), random.permutation(size).astype("f")
    events = sdk.Events(person, item, kind, weight, value, age, person, names)
    return events, sdk.History.of(events, person, (5, 4))


@seeded
@given(randoms)
def test_history_matrices_follow_their_definitions(random):
    events, history = random_history(random)
    weights, ratings, touched, age = np.zeros((4, 5, 4))
    for row, item in np.ndindex(5, 4):
        own = events[(events.person == row) & (events.item == item)]
        own = own[np.argsort(own.age)]
        verdicts, stars = own.weight[own.of(*kinds.VERDICTS)], own.value[own.of("rating")]
        weights[row, item] = verdicts[0] if len(verdicts) else min(own.weight.sum(), 1)
        ratings[row, item], touched[row, item] = [*stars, 0][0], len(own) > 0
        age[row, item] = [*own.age, 99][0]
    assert np.allclose(history.weights.toarray(), weights)
    assert (history.ratings.toarray() == ratings).all()
    assert (history.touched.toarray() == touched).all()
    assert np.allclose(history.shares().sum(axis=1), (weights > 0).any(axis=1))
    assert np.allclose(history.aged(7).weights.toarray(), weights * 0.5 ** (age / 7))
    since = age - age.min(axis=1, keepdims=True)
    assert np.allclose(history.faded(days=7).weights.toarray(), weights * 0.5 ** (since / 7))
    rows = random.integers(5, size=3)
    assert np.allclose(history[rows].weights.toarray(), weights[rows])


@seeded
@given(randoms)
def test_steps_count_a_rows_later_moments(random):
    _, history = random_history(random)
    events = history.events
    pairs = zip(events.person, events.age, strict=True)
    later = [
        len(set(events.age[(events.person == row) & (events.age < age)])) for row, age in pairs
    ]
    assert history.steps.tolist() == later
