import subprocess
import sys

import pytest

from recframework import sdk
from recframework.engine import plugins
from recframework.sdk import testing
from recframework.sdk.testing.rules import RULES
from tests.sdk import broken

OPTIONAL = {"als", "embeddings"}  # checked beside their other tests, where they may skip
BUILT_IN = {
    name: plugin
    for name, plugin in plugins.registry().plugins.items()
    if plugins.registry().sources[name].distribution == plugins.DISTRIBUTION
}

FAULTS = [
    (broken.Nameless, "declaration", "needs a name"),
    (broken.FromTheFuture, "declaration", "SDK version 2"),
    (broken.Scoreless, "declaration", "needs a score method"),
    (broken.NeedsAParameter, "declaration", "default for the parameter 'size'"),
    (broken.DefaultOutOfRange, "parameters_round_trip", "greater than 0"),
    (broken.Pickler, "storable_state", "'model'"),
    (broken.NotANumber, "valid_scores", "NaN"),
    (broken.WrongShape, "valid_scores", "shape"),
    (broken.Yields, "valid_scores", "generator"),
    (broken.Duplicates, "valid_scores", "duplicates"),
    (broken.UnknownIds, "valid_scores", "unknown"),
    (broken.KeepsStateOnSelf, "valid_scores", "not on `self`"),
    (broken.ChangesTheData, "input_unchanged", "data.items.numbers.price"),
    (broken.ChangesTheHistory, "input_unchanged", "ask.0.history"),
    (broken.Unsteady, "same_answer_twice", "Seed"),
    (broken.NeedsEvents, "small_shops", "no items"),
    (broken.ScalesByTheBlock, "any_batch", "one question alone"),
    (broken.ScalesByTheCandidates, "any_batch", "fewer candidates"),
    (broken.RemembersPeople, "no_person_in_state", "'profiles'"),
    (broken.NeedsALike, "unknown_people", "empty row"),
    (broken.ClaimsNewItems, "unknown_items", "never saw"),
    (broken.ClaimsToBePopular, "keeps_its_word", "another history"),
    (broken.MisreadsShortlists, "keeps_its_word", "a shortlist"),
    (broken.NamesNoItem, "sound_reasons", "unknown item"),
    (broken.TellsSecrets, "sound_reasons", "private attribute"),
    (broken.TooFewFeatures, "valid_vectors", "0 features"),
    (broken.OnlyFittedItems, "unknown_items", "25 items"),
    (broken.TrustsThePast, "previous_state", "an earlier state"),
    (broken.InventsSignals, "sound_blends", "unheard-of"),
]


@pytest.fixture(scope="module")
def sample():
    return testing.sample_shop()


def test_every_built_in_loads():
    assert plugins.failures() == []
    assert {"content", "decision-tree", "text", *OPTIONAL} <= set(BUILT_IN)


@pytest.mark.parametrize("name", sorted(set(BUILT_IN) - OPTIONAL))
def test_every_built_in_conforms(name, sample):
    plugin = BUILT_IN[name]
    for params in ({}, *getattr(plugin, "variants", {}).values()):
        testing.check(plugin(**params), sample)


@pytest.mark.parametrize("plugin", [broken.Sound, broken.Length])
def test_what_the_broken_plugins_are_made_from_conforms(plugin, sample):
    testing.check(plugin, sample)


@pytest.mark.parametrize(("plugin", "rule", "said"), FAULTS)
def test_a_broken_plugin_is_told_what_to_fix(plugin, rule, said, sample):
    with pytest.raises(testing.NonConformant, match=plugin.__name__) as caught:
        testing.check(plugin, sample)
    assert caught.value.rule == rule
    assert said in str(caught.value)


def test_every_rule_is_shown_to_fail():
    rules = {rule.__name__ for rules in RULES.values() for rule in rules}
    assert rules <= {rule for _, rule, _ in FAULTS}


def test_a_shop_is_a_line_or_two():
    data = testing.shop(
        {
            "pot": {"title": "Blue Teapot", "price": 20, "tags": ["blue", "china"]},
            "cup": "Blue Cup",
        },
        people={"buyer": "pot cup", "rater": {"pot": 1, "tea": "view"}},
        orders=["pot tea"],
    )
    assert data.items.titles == ["Blue Teapot", "Blue Cup", "tea"]
    assert data.items.number("price", missing=0).tolist() == [20, 0, 0]
    assert data.items.categories == {"tags": [["blue", "china"], [], []]}
    expected = [1, 1, 0, -0.6, 0, 0.25, 1, 0, 1]
    assert data.people.weights.toarray().ravel().tolist() == pytest.approx(expected)
    assert data.orders.touched.sum(axis=1).tolist() == [1, 1, 1, 2]
    assert sdk.Feature("", "blue") in data.items.features


def test_recommend_ranks_as_a_site_would():
    results = testing.recommend(broken.Sound(), testing.shop("a b c d"), "d", n=2)
    assert results == [("c", 3, "Recommended for you"), ("b", 2, "Recommended for you")]


def test_a_slip_in_a_history_is_named():
    with pytest.raises(LookupError, match="no item 'teapt'"):
        testing.history(testing.shop("teapot"), "teapt")
    with pytest.raises(ValueError, match="'veiw'"):
        testing.shop(people={"one": {"teapot": "veiw"}})


@pytest.mark.slow
def test_the_kit_needs_no_django():
    code = "import sys; from recframework.sdk import testing; testing.sample_shop()"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'django' not in sys.modules"], check=True
    )
