"""The overview, builds, backtests and the switches."""

from datetime import timedelta

from django.contrib.admin.models import LogEntry
from django.utils import timezone

import recframework as recs
from recframework.engine.jobs import dispatch
from recframework.hosts import registry
from recframework.models import Control, Placement, Problem, Run, Strategy
from tests.admin.conftest import text


def test_an_empty_site_is_told_the_next_step(shop, staff):
    admin = staff(superuser=True)
    for path in ("audience/", "item/health/"):
        assert "Nothing has been built yet" in admin.read(path)
    assert "Nothing was counted" in admin.read("dailycount/")
    shop.product("Teapot")
    response = admin.get("overview/")
    assert "Next step: build" in text(response)
    assert "with no history yet" in text(admin.press(response, "Build now"))


def test_a_site_with_no_catalogue(shop, staff):
    registry.catalogs.clear()
    assert "no products yet" in staff("view_overview").read("overview/")


def test_the_overview_says_what_works_and_what_failed(boss):
    shown = boss.read("overview/")
    assert "All is well" in shown
    assert "others-also-bought also-bought Working" in shown
    assert "others-also-viewed viewed-together Too little data" in shown

    Run.objects.create(status="failed", error="The disk is full.")
    Problem.objects.create(digest=1, doing="showing 'cart'", message="Boom", at=timezone.now())
    response = boss.get("overview/")
    assert "nothing in the shop changed: The disk is full." in text(response)
    assert "showing 'cart' Boom" in text(response)
    assert "Boom" not in text(boss.press(response, "Dismiss"))


def test_rolling_back_pauses_publishing_until_it_is_resumed(boss):
    first = Control.get().published_id
    builds = boss.press(boss.get("run/"), "Build now")
    second = Control.get().published_id
    assert second > first
    paused = boss.press(builds, "Roll back")
    assert "Nothing changed" in text(boss.press(builds, "Roll back"))
    assert (Control.get().published_id, Control.get().paused) == (first, True)
    boss.press(paused, "Resume and show the newest")
    assert (Control.get().published_id, Control.get().paused) == (second, False)
    assert LogEntry.objects.count() == 3


def test_a_large_shop_is_not_built_in_a_request(boss, monkeypatch):
    monkeypatch.setattr(dispatch, "SMALL_ITEMS", 3)
    response = boss.press(boss.get("run/"), "Build now")
    assert "is queued, and starts with the next tick" in text(response)
    assert "data-live" in response.text
    Run.objects.update(created_at=timezone.now() - timedelta(hours=1))
    assert "1 hour ago, and nothing has picked it up" in boss.read("overview/")
    response = boss.press(response, "Cancel")
    assert Run.objects.first().status == "cancelled"
    assert "data-live" not in response.text


def test_the_switches(boss, goods):
    published = Control.get().published_id
    boss.save("control/1/change/", widgets=None, tracking=None)
    assert not recs.recommend("trending")
    assert Control.get().published_id == published
    shown = boss.read("overview/")
    assert "Recommendations are switched off" in shown
    assert "Tracking is switched off" in shown


def test_a_backtest_with_too_little_history_says_so(boss):
    cart = Placement.objects.get(name="cart").pk
    refused = boss.post(
        "evaluation/add/", placement=cart, parameter="content.half_life", values="x"
    )
    assert "parameters were refused" in text(refused)
    assert "too little history" in text(boss.post("evaluation/add/", placement=cart))


def test_a_backtest_is_charted_and_its_winner_applied(boss, staff):
    cart, ease = Placement.objects.get(name="cart"), Strategy.objects.get(name="ease")
    figures = {"overall": {"ndcg": {"value": 0.2, "low": 0.1, "high": 0.4}}}
    best = {"label": "ease ridge=9", "strategy": ease.pk, "changes": [["ease", "ridge", 9]]}
    best |= {"baseline": False, "error": "", "figures": figures}
    failed = best | {"label": "odd", "error": "It broke.", "figures": {}}
    report = {"placement": "cart", "k": 10, "days": 30, "metric": "ndcg", "enough": True}
    report["groups"] = [{"name": "overall", "questions": 500, "units": 90, "enough": True}]
    report |= {"rows": [best, failed], "winner": best | {"clear": False}}
    options = {"placement": cart.pk}
    run = Run.objects.create(kind="backtest", status="done", options=options, report=report)

    response = boss.get(f"evaluation/{run.pk}/change/")
    assert "its lead may be chance" in text(response)
    assert "ease ridge=9 0.200 0.100–0.400 odd – – It broke." in text(response)
    assert 'width="50.00%"' in response.text
    assert 'x1="25.00%" x2="100.00%"' in response.text
    junior = staff("view_evaluation", "change_placement")
    assert "Apply the winner" not in junior.read(f"evaluation/{run.pk}/change/")
    assert junior.press(response, "Apply the winner").status_code == 403
    boss.press(response, "Apply the winner")
    assert Placement.objects.get(name="cart").strategy.params == {"ridge": 9}
    assert Strategy.objects.get(name="ease").params == {}  # for-you has it as a part
    boss.press(response, "Apply the winner")
    assert Strategy.objects.filter(name__startswith="ease-copy").count() == 1
    assert "uses it already" in boss.read(f"evaluation/{run.pk}/change/")
