"""A song shop, whose listeners have only browsed."""

from itertools import product

import pytest

import recframework as recs
from tests.shops import build, did, happen, only, shared, stock

pytestmark = pytest.mark.django_db
STYLES = list(product(["English", "Telugu", "Hindi"], ["classical", "rock", "folk"]))


def song(language, genre, title):
    source = "album" if language == "English" else "film"
    return {"title": title, "language": language, "genre": genre, "source": source}


def songs(style, count=5):
    return [f"{'-'.join(style)}-{number}" for number in range(count)]


@pytest.fixture(scope="module", autouse=True)
def shop(django_db_setup, django_db_blocker):
    with shared(django_db_blocker):
        known = [(key, style) for style in STYLES for key in songs(style, 8)]
        stock({key: song(*style, f"Track{at}") for at, (key, style) in enumerate(known)})
        happen(
            *(
                did(f"{' '.join(s)} {n}", songs(s, 8)[n:][:5], "view", n)
                for s in STYLES
                for n in range(4)
            ),
            did("keen", songs(("Hindi", "folk"), 8), "view"),
            did("lapsed", songs(("Hindi", "folk"), 8), "view", 500),
            did("casual", songs(("Hindi", "folk"), 1), "view"),
        )
        only("audience")
        build()
        yield


@pytest.mark.parametrize("strategy", [None, "decision-tree"])
@pytest.mark.parametrize("style", [("English", "classical"), ("Telugu", "rock")], ids=" ".join)
def test_a_song_added_since_the_build_finds_its_own_listeners(style, strategy):
    stock({"new": song(*style, "Premiere")})
    members = recs.audience("new", 4, strategy=strategy)
    assert sorted(member.key for member in members) == [f"{' '.join(style)} {n}" for n in range(4)]
    assert [m.score for m in members] == sorted((m.score for m in members), reverse=True)
    for member in members:
        assert any(word.lower() in member.reason.lower() for word in style), member.reason
        assert member.user is None


def test_fit_is_weighed_with_how_active_and_how_recent_a_person_is():
    stock({"new": song("Hindi", "folk", "Premiere")})
    order = [member.key for member in recs.audience("new")]
    assert order.index("keen") < min(order.index("lapsed"), order.index("casual"))


def test_who_left_long_ago_comes_after_those_who_still_listen():
    stock({"new": song("Hindi", "folk", "Premiere")})
    order = [member.key for member in recs.audience("new")]
    assert order.index("Hindi folk 0") < order.index("lapsed")


def test_who_has_the_song_is_left_out_and_the_audience_refills():
    first, *others = (member.key for member in recs.audience("Telugu-rock-7", 4))
    recs.track(first, "Telugu-rock-7", "purchase")
    assert [member.key for member in recs.audience("Telugu-rock-7", 3)] == others


def test_an_unknown_song_has_no_audience_and_a_bad_m_is_refused():
    assert recs.audience("unknown") == recs.audience("Telugu-rock-7", 0) == []
    with pytest.raises(ValueError, match="m must be"):
        recs.audience("Telugu-rock-7", -1)
