"""The Overview, the notices and `recs_health` tell one story."""

from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

import recframework as recs
from recframework.engine.jobs import runs
from recframework.models import Control, Placement, Run, Strategy
from tests.admin.conftest import build, text
from tests.host.models import Product
from tests.shops import manage


def age_lists(run, days):
    for entry in run.manifest["entries"].values():
        entry["at"] = (timezone.now() - timedelta(days=days)).isoformat()
    run.save()
    Control.change()


def test_old_lists_after_a_rollback_are_not_called_up_to_date(boss):
    age_lists(first := Run.objects.get(), days=10)
    build()
    rejected = Control.get().published_id
    boss.press(boss.press(boss.get("run/"), "Roll back"), "Resume with the next build")
    with pytest.raises(CommandError, match="240 hours old") as health:
        manage("recs_health")
    shown = boss.read("overview/")
    assert str(health.value) in shown
    assert "All is well" not in shown
    build()
    assert "All is well" in boss.read("overview/")
    builds = boss.read("run/")
    assert f"Roll back to build {first.pk}" in builds
    assert f"Full build {rejected} Done Rolled back from" in builds


def test_a_build_under_way_is_said_and_not_cancelled_and_its_crash_is_seen(boss):
    button = boss.get("overview/")
    runs.work(runs.queued(run := runs.start())[0])
    shown = boss.read("overview/")
    assert f"{run} is under way" in shown
    assert "All is well" not in shown
    assert "Build now" not in shown
    assert "under way already" in text(boss.press(button, "Build now"))
    assert Run.objects.get(status="running") == run
    Run.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=2))
    assert "has gone silent" in boss.read("overview/")
    assert "has gone silent" in manage("recs_health")
    assert "All is well" in text(boss.press(boss.get("overview/"), "Build now"))


def test_resuming_brings_back_what_a_refresh_had_added(boss, shop):
    build()
    new = shop.product("Green Teapot")
    manage("recs_build", "--refresh")
    similar = [result.title for result in recs.recommend("similar-items", item=new)]
    assert "Blue Teapot" in similar[:3]
    assert "People 13" in boss.read("overview/")
    boss.press(boss.press(boss.get("run/"), "Roll back"), "Resume and show the newest")
    assert [result.title for result in recs.recommend("similar-items", item=new)] == similar


def test_available_is_what_the_shop_would_show(boss, goods):
    Product.objects.filter(pk=goods.tea.pk).update(in_stock=False)
    Product.objects.filter(pk=goods.glass_teapot.pk)._raw_delete("default")
    assert "Products 10 Available 8" in boss.read("overview/")
    unavailable = boss.get("item/", status="no").context["cl"].result_list
    assert {item.title for item in unavailable} == {"Green Tea", "Glass Teapot"}
    assert boss.read("item/", status="yes").count(" Available ") == 8 + 1  # and the filter
    assert "Unavailable" in boss.read(f"item/{unavailable[0].pk}/change/")


def test_shoppers_keep_the_old_list_until_the_new_one_exists(boss, goods):
    def shown():
        results = recs.recommend("others-also-bought", item=goods.teapot)
        return [(result.title, result.strategy) for result in results]

    before, placement = shown(), Placement.objects.get(name="others-also-bought")
    new = Strategy.objects.create(name="new", plugin="ease")
    response = boss.post("preview/use/", placement=placement.pk, strategy=new.pk)
    assert "Until then, shoppers get those of “also-bought”" in text(response)
    assert shown() == before
    Strategy.objects.filter(name="new").update(params={"ridge": -1})
    with pytest.raises(CommandError, match="parameters were refused"):
        build()
    assert shown() == before
    Strategy.objects.filter(name="new").update(params={})
    build()
    assert shown()[0] == ("Green Tea", "new")
