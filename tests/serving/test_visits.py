"""`for-you` in the middle of a visit, on default settings."""

from datetime import timedelta

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

import recframework as recs
from recframework.models import Learning
from tests import outsiders
from tests.hosts.helpers import visit
from tests.shops import (
    TODAY,
    build,
    did,
    happen,
    keys,
    load,
    only,
    place,
    planted,
    stock,
    strategy,
)

pytestmark = pytest.mark.django_db


def ranges(**question):
    return [key.partition("-")[0] for key in keys("for-you", **question)]


def look(who, items, **details):
    for item in items.split():
        assert recs.track(who, item, "view", **details)


@pytest.mark.slow
@pytest.mark.usefixtures("planted_shop")
class TestPlantedShop:
    def test_the_list_follows_a_visitor_from_one_interest_to_the_next(self):
        request = visit()
        for interest in ("camping", "tea", "cycling"):
            look(request, f"{interest}-00 {interest}-01 {interest}-02")
            assert ranges(request=request).count(interest) > 6

    @pytest.mark.parametrize("who", ["a-stranger", "tea0"])
    def test_dismissing_a_card_removes_it_and_keeps_its_kind(self, who):
        look(who, "camping-00 camping-01 camping-02")
        card = next(key for key in keys("for-you", user=who) if key.startswith("camping"))
        recs.track(who, card, "dislike")
        for _ in range(2):
            assert card not in keys("for-you", user=who, n=100)
            assert ranges(user=who).count("camping") >= (8 if who == "a-stranger" else 4)
            build()

    def test_one_star_counts_against_before_and_after_a_build(self):
        look("critic", "tea-00")
        recs.track("critic", "tea-00", "rating", value=1)
        for _ in range(2):
            assert len(shown := ranges(user="critic")) == 12
            assert "tea" not in shown
            build()

    @pytest.mark.parametrize("known", [False, True])
    def test_recent_means_by_time_and_not_by_arrival(self, known):
        happen(did("ann", "garden-00 garden-01 garden-02", ago=2))
        if known:
            build()
        before = keys("for-you", user="ann")
        happen(did("ann", [f"tea-{n:02}" for n in range(15)], "view", ago=1500))
        look("ann", "baking-00 baking-01", at=TODAY - timedelta(days=900))
        look("ann", "painting-00", at=timezone.now() + timedelta(days=900))
        assert ranges(user="ann").count("garden") >= ranges(user="ann").count("tea") + 8
        assert not {"tea", "baking"} & set(ranges(user="ann"))
        assert not known or keys("for-you", user="ann") == before

    def test_events_with_no_credible_date_count_as_the_oldest(self):
        look("ann", "camping-00 camping-01 camping-02")
        happen(did("ann", [f"tea-0{n}" for n in range(8)], ago=None))
        look("ann", "garden-00 garden-01", at=timezone.now() + timedelta(days=400))
        assert ranges(user="ann").count("camping") > 8

    def test_one_star_undoes_a_purchase_that_the_build_has_seen(self):
        happen(did("ann", "garden-00", ago=3), did("ann", "tea-00"))
        build()
        recs.track("ann", "tea-00", "rating", value=1)
        results = recs.recommend("for-you", user="ann")
        assert [result.key[:6] for result in results[:6]] == ["garden"] * 6
        assert not [result for result in results if "tea" in result.key + result.reason]

    def test_people_beyond_the_stored_lists_get_theirs_from_their_latest_events(self, settings):
        settings.RECFRAMEWORK = {"PERSONAL_LISTS": 2}
        assert "2 of 2 lists" in build()
        for who in ("tea0", "garden1", "cycling2", "baking3"):
            results = recs.recommend("for-you", user=who, n=5)
            assert results.heading == "For you"
            assert {result.key.partition("-")[0] for result in results} == {who[:-1]}

    def test_a_long_history_with_five_fresh_events_takes_five_selects(self):
        happen(*(did("tea0", f"tea-{n % 9:02}", ago=200 + n) for n in range(60)))
        build()
        look("tea0", "garden-00 garden-01 garden-02 garden-03 garden-04")
        keys("for-you", user="tea0")
        with CaptureQueriesContext(connection) as queries:
            shown = keys("for-you", user="tea0")
        assert sum(query["sql"].lstrip().startswith("SELECT") for query in queries) == 5
        assert not {f"tea-{n:02}" for n in range(9)} & set(shown)


@pytest.mark.slow
@pytest.mark.parametrize("days", [1, 250])
def test_the_first_few_views_after_an_export_of_orders_spoil_no_learning(days):
    planted()
    only("for-you", "cart")
    for number in range(3):
        request = visit(address=f"203.0.113.{number}")
        look(request, "baking-00 baking-01", at=TODAY + timedelta(days))
    if days > 1:  # an account's views are never taken for strays, once there are a few
        look("ann", "tea-00 tea-01 tea-02 tea-03 tea-04", at=TODAY + timedelta(days))
    build()
    for learning in Learning.objects.filter(purpose__in=["personal", "bought-together"]):
        assert "too little history" not in str(learning.report)
    look("a-stranger", "camping-00")
    assert ranges(user="a-stranger").count("camping") >= 10


def test_a_search_stays_out_of_lists_that_do_not_go_by_words():
    stock("pot tent")
    happen(
        *(did(who, "pot", ago=ago) for who in ("ann", "bob") for ago in (20, 50)),
        did("cat", "tent"),
    )
    build()
    recs.track("ann", None, "search", query="tent")
    assert keys("buy-again", user="ann") == ["pot"]
    assert keys("for-you", user="ann")[0] == "tent"


def test_any_plugin_answers_a_visit_in_progress(settings):
    settings.RECFRAMEWORK = outsiders.SETTING
    planted(12)
    strategy("insider", "insider")
    only(place("insider", "personal").name)
    build()
    request = visit()
    look(request, "baking-05")
    results = recs.recommend("insider", request=request, n=3)
    assert [(r.key, r.strategy) for r in results] == [(f"baking-0{n}", "insider") for n in range(3)]


@pytest.mark.slow
def test_a_shop_learns_what_comes_next_from_imported_sessions_alone():
    """Visitors walk along a ring, mostly forwards. Products have no words to go by."""
    random, rows = np.random.default_rng(0), []
    stock({f"p{n:02}": "" for n in range(40)})
    for session in range(600):
        steps = random.choice([1, 2, -1], 4, p=[0.7, 0.2, 0.1]).cumsum() + random.integers(40)
        for minute, at in enumerate(steps):
            when = TODAY + timedelta(hours=session, minutes=minute)
            rows.append({"session": f"s{session}", "item": f"p{at % 40:02}", "timestamp": when})
    load("interactions", rows)
    build()
    report = Learning.objects.get(strategy__name="for-you").report["new visitors"]
    assert report["quality"][report["verdict"]] > report["quality"]["fixed"]
    request = visit()
    look(request, "p05 p19 p20")
    assert keys("for-you", request=request, exclude=["p19", "p20"], n=2) == ["p21", "p22"]
    assert keys("others-also-viewed", item="p20", n=1)[0] in ("p19", "p21")
    assert len(keys("trending")) == 8
    assert recs.audience("p20") == []
