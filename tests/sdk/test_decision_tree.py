import numpy as np
import pytest
import scipy.sparse as sp

from recframework import sdk
from recframework.sdk import testing
from recframework_plugins.decision_tree import DecisionTree
from recframework_plugins.id3 import Grower

# Quinlan's 14 examples, as the "buys a computer" table of Han and Kamber's Data Mining.
COMPUTERS = """
    youth  high   no  fair      no
    youth  high   no  excellent no
    middle high   no  fair      yes
    senior medium no  fair      yes
    senior low    yes fair      yes
    senior low    yes excellent no
    middle low    yes excellent yes
    youth  medium no  fair      no
    youth  low    yes fair      yes
    senior medium yes fair      yes
    youth  medium yes excellent yes
    middle medium no  excellent yes
    middle high   yes fair      yes
    senior medium no  excellent no
"""
COLUMNS = ("age", "income", "student", "credit")
ROWS = {str(n): line.split() for n, line in enumerate(COMPUTERS.strip().splitlines())}
BUYS = {key: 5 if row[-1] == "yes" else 1 for key, row in ROWS.items()}


def computers(private=(), **more):
    items = {key: dict(zip(COLUMNS, row, strict=False)) for key, row in ROWS.items()}
    return testing.shop(items | more, private=private)


def drawn(data, deeds, **params):
    tree = DecisionTree(**params)
    return tree.describe(data, tree.fit(data), testing.history(data, deeds))


def outline(node):
    return (
        {node.label: {c.branch: outline(c) for c in node.children}} if node.children else node.label
    )


def test_the_classic_table_has_its_textbook_figures():
    figures = drawn(computers(), BUYS).figures
    assert (figures["yes"], figures["no"]) == (9, 5)
    names = ("entropy", "gain", "gain of income", "gain of student", "gain of credit")
    assert [round(figures[name], 3) for name in names] == [0.940, 0.247, 0.029, 0.152, 0.048]


def test_the_classic_table_has_its_textbook_tree():
    assert outline(drawn(computers(), BUYS)) == {
        "age": {
            "middle": "yes",
            "senior": {"credit": {"excellent": "no", "fair": "yes"}},
            "youth": {"student": {"no": "no", "yes": "yes"}},
        }
    }


def test_the_path_is_the_reason_but_for_private_attributes():
    x = {"age": "youth", "income": "medium", "student": "yes", "credit": "fair"}
    [result] = testing.recommend(DecisionTree(), computers(x=x), BUYS)
    assert result.reason == "Fits what you tend to choose (age: youth, student: yes)"
    [hidden] = testing.recommend(DecisionTree(), computers(["student"], x=x), BUYS)
    assert hidden == (result.key, result.score, "Fits what you tend to choose (age: youth)")


def test_missing_and_unseen_values_get_the_estimate_of_the_node_that_asked():
    data = computers(unseen={"age": "infant"}, missing={}, youth={"age": "youth"})
    scores = testing.scores(DecisionTree(), data, BUYS)
    assert scores["unseen"] == scores["missing"] == pytest.approx(0)
    assert scores["0"] < scores["youth"] < 0 < scores["8"]


def test_numbers_are_split_at_a_threshold():
    data = testing.shop({f"p{n}": {"price": n} for n in range(1, 13)} | {"unpriced": {}})
    stars = {f"p{n}": 5 if n <= 5 else 1 for n in (1, 2, 4, 5, 6, 8, 9, 12)}
    [result] = testing.recommend(DecisionTree(), data, stars)
    assert (result.key, result.reason) == ("p3", "Fits what you tend to choose (price ≤ 5)")


def test_an_item_may_have_several_values():
    tags = [["folk", "live"], ["folk"], ["jazz", "live"], ["jazz", "pop"], ["pop"]]
    data = testing.shop({f"s{n}": {"tags": tags[n % 5]} for n in range(30)})
    results = testing.recommend(DecisionTree(), data, "s0 s1 s5 s6 s10 s11", n=30)
    assert {r.key for r in results} == {"s15", "s16", "s20", "s21", "s25", "s26"}
    assert all("tags: folk" in r.reason for r in results)


def test_titles_are_enough():
    nouns = ["teapot", "spade", "lamp", "rug", "clock", "vase", "towel", "chair"]
    colours = ["red", "blue", "green", "pink", "grey", "gold"]
    data = testing.shop({f"{c}-{n}": f"{c} {n}" for c in colours for n in nouns})
    results = testing.recommend(DecisionTree(), data, "red-lamp blue-lamp pink-lamp gold-lamp")
    assert {r.key for r in results} == {"green-lamp", "grey-lamp"}
    assert results[0].reason == "Fits what you tend to choose (lamp)"


def size(node):
    return 1 + sum(map(size, node.children))


def test_noise_grows_little_unless_the_guard_is_off():
    random = np.random.default_rng(0)
    items = {
        str(n): {"serial": f"s{n}", "weight": random.random()}
        | {name: f"v{random.integers(3)}" for name in "abc"}
        for n in range(100)
    }
    data, stars = testing.shop(items), {key: random.choice([1, 5]) for key in items}
    assert size(drawn(data, stars)) * 5 < size(drawn(data, stars, caution=0))
    assert drawn(data, stars, caution=0).label != "serial"
    assert all(size(c) == 1 for c in drawn(data, stars, caution=0, max_depth=1).children)


@pytest.mark.parametrize("deeds", ["", {"0": "dislike", "1": "dislike"}])
def test_no_likes_is_no_opinion(deeds):
    assert not any(testing.scores(DecisionTree(), computers(), deeds).values())


@pytest.mark.parametrize("seed", range(20))
def test_gains_match_the_definition(seed):
    def entropy(labels):
        return -sum(p * np.log2(p) for p in (labels.mean(), 1 - labels.mean()) if p)

    random = np.random.default_rng(seed)
    values, labels = random.integers(4, size=(40, 3)), random.random(40) < 0.5
    table = np.eye(4, dtype="f")[values][:, :, :3].reshape(40, 9)  # value 3 is "missing"
    root = Grower(table, labels, np.array([0, 3, 6]), np.ones(3), 3, 1, 0).grow()
    left = [sum((c == v).mean() * entropy(labels[c == v]) for v in set(c)) for c in values.T]
    assert root.gains == pytest.approx(entropy(labels) - np.array(left))
    assert root.question == np.argmin(left)
    assert sum(child.total for child in root.branches.values()) == 40


STYLES = {
    "english-classical": {"language": "English", "genre": "classical", "source": "album"},
    "telugu-film-rock": {"language": "Telugu", "genre": "rock", "source": "film"},
    "english-rock": {"language": "English", "genre": "rock", "source": "album"},
    "telugu-classical": {"language": "Telugu", "genre": "classical", "source": "album"},
    "telugu-film-melody": {"language": "Telugu", "genre": "melody", "source": "film"},
    "hindi-film-pop": {"language": "Hindi", "genre": "pop", "source": "film"},
}


@pytest.mark.parametrize("songs", [6, 10, 100])
@pytest.mark.parametrize("style", ["english-classical", "telugu-film-rock"])
def test_a_new_song_finds_its_own_listeners_from_browsing(style, songs):
    items = {f"{s}-{n}": attributes for s, attributes in STYLES.items() for n in range(songs)}
    people = {
        f"{s} {count}": {f"{s}-{n}": "view" for n in range(count)}
        for s in STYLES
        for count in (3, 4, 5)
    }
    found = testing.audience(DecisionTree(), testing.shop(items, people=people), STYLES[style], m=3)
    assert {person.key for person in found} == {f"{style} {count}" for count in (3, 4, 5)}
    assert all(f"genre: {STYLES[style]['genre']}" in person.reason for person in found)


def test_a_shortlist_is_all_that_is_scored():
    data, tree = computers(), DecisionTree()
    shortlist = sp.csr_array(([1.0, 1.0], ([0, 0], [0, 2])), (2, 14))
    ask = sdk.Ask(testing.history(data, BUYS, BUYS), np.arange(14), shortlist=shortlist)
    scores = tree.score(data, tree.fit(data), ask)
    assert scores.nnz == 2
    assert scores[0, 0] < 0 < scores[0, 2]
