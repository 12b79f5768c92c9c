"""From the question to the decision, in the shell and in the admin."""

import csv
import shlex
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db.models import F, ProtectedError
from django.utils import timezone

import recframework as recs
from recframework.hosts import registry
from recframework.ingest.sync import sync_all
from recframework.models import Experiment, Participant, Placement, Retention, Strategy
from tests.admin.conftest import text
from tests.experiments.conftest import by_arm, experiment, report, start
from tests.experiments.test_arms import BOUGHT, in_each_arm
from tests.host.models import Order, OrderLine
from tests.manual import examples
from tests.shops import build, keys, strategy
from tests.web.test_sales import request_of


@pytest.fixture
def decided(goods, shop, crowd):
    """`decided("nothing")`: a running experiment in which that arm's people mostly buy."""

    def run(better, against="nothing"):
        start(against=against)
        for number, user in enumerate(crowd(120)):
            arm = recs.recommend(BOUGHT, item=goods.teapot, user=user).arm
            if (number % 8 > 0) == (arm == better):
                shop.order(user, goods.bell)
        sync_all()

    return run


def test_the_outcome_is_all_that_people_bought_after_entering(goods, shop, crowd, tmp_path):
    ann, bob, stranger = crowd(3)
    shop.order(ann, goods.bike, placed_at=timezone.now() - timedelta(days=9))
    start(against="also-bought")
    shop.order(bob, goods.cup)  # before he enters
    for user in (ann, bob):
        recs.recommend(BOUGHT, item=goods.teapot, user=user)
    order = shop.order(ann, goods.bell, goods.pump)
    recs.track(ann, goods.bell, "purchase", basket=order, amount=99)  # the Source's amount counts
    shop.order(ann, goods.lock)
    shop.order(stranger, goods.lock)
    cancelled = shop.order(bob, goods.lock)
    sync_all()

    def totals():
        return [sum(by_arm(name).values()) for name in ("people", "buyers", "orders", "revenue")]

    assert totals() == [2, 2, 3, 40]
    experiment("stop", "test")
    shop.order(bob, goods.tea)
    Order.objects.filter(pk=cancelled.pk).update(status="cancelled")
    sync_all()
    assert totals() == [2, 1, 2, 30]
    experiment("report", "test", "--people", str(path := tmp_path / "people.csv"))
    rows = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    assert [(r["key"], r["orders"], r["revenue"], r["earlier_revenue"]) for r in rows] == [
        (str(ann.pk), "2", "30.0", "10.0"),
        (str(bob.pk), "0", "0.0", "0.0"),
    ]
    recs.forget(ann)
    assert totals() == [1, 0, 0, 0]


def test_a_guests_order_counts_for_the_browser_that_placed_it(goods, shop, rf):
    start()
    request = request_of(in_each_arm(goods, rf)["nothing"], rf)
    order = shop.order(None, goods.tea, email="guest@shop.example")
    recs.track(request, goods.tea, "purchase", basket=order)
    sync_all()
    assert by_arm("revenue") == {"also-bought": 0, "nothing": 10}


def test_an_order_counts_for_one_participant(goods, shop, rf, register):
    register("host.Customer", shop.Customers)
    registry.sources.clear()
    register("host.OrderLine", shop.Purchases, user="order__client")
    sync_all()
    start()
    request, customer = request_of(in_each_arm(goods, rf)["nothing"], rf), shop.customer("Ann")
    recs.recommend(BOUGHT, item=goods.teapot, user=customer)
    order = shop.order(None, goods.tea, client=customer)
    recs.track(request, goods.tea, "purchase", basket=order)
    sync_all()
    assert by_arm("revenue") == {"also-bought": 0, "nothing": 10}


def test_an_order_with_only_a_date_counts_from_the_day_of_entry(goods, crowd, shop, settings):
    settings.TIME_ZONE = "Pacific/Auckland"
    start()
    [user], midnight = (
        crowd(1),
        timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0),
    )
    recs.recommend(BOUGHT, item=goods.teapot, user=user)
    for days in (0, 1):
        shop.order(user, goods.tea, placed_at=midnight - timedelta(days=days))
    sync_all()
    assert sum(by_arm("orders").values()) == 1


def test_one_button_keeps_the_winner_and_the_report_outlives_its_strategy(boss, goods, decided):
    decided("similar", against="similar")
    page = boss.get(f"experiment/{Experiment.objects.get().pk}/change/")
    assert "“similar” wins. With “similar”, revenue a person is +" in text(page)
    assert "<polyline" in page.text
    rows = boss.press(page, "Download each person").getvalue().decode().splitlines()
    assert len(rows) == 121
    assert "Everyone now gets “similar”" in text(boss.press(page, "End it and keep"))
    assert "is not running" in text(boss.press(page, "End it and change nothing"))
    assert Placement.objects.get(name=BOUGHT).strategy.name == "similar"
    before = report()
    Placement.objects.all().delete()
    Strategy.objects.get(name="also-bought").delete()
    assert report() == before


def test_if_nothing_wins_the_placement_can_be_left_empty_and_tested_again(goods, decided):
    decided("nothing")
    assert "Everyone now gets nothing" in experiment("stop", "test", "--keep-winner")
    assert keys(BOUGHT, item=goods.teapot) == []
    start("again", against="also-bought")
    assert list(by_arm("people", "again")) == ["nothing", "also-bought"]


def test_without_amounts_the_share_who_buy_decides(goods, decided, monkeypatch, shop):
    decided("also-bought")
    OrderLine.objects.update(total=0)
    monkeypatch.setattr(shop.Purchases, "amount", None)
    sync_all()
    assert report()["winner"] == "also-bought"
    assert "the share who buy is −" in report()["conclusion"]


def test_arms_of_the_wrong_size_raise_the_alarm_and_name_no_winner(decided):
    decided("also-bought")
    lost = Participant.objects.filter(arm=1).order_by("pk")[4:]
    Participant.objects.filter(pk__in=[entry.pk for entry in lost]).delete()
    assert (report()["winner"], report()["conclusion"][:12]) == (None, "Do not trust")


def test_an_open_question_says_how_much_longer(goods, shop, crowd):
    start()
    assert report()["conclusion"] == "Too few people have bought to tell."
    for number, user in enumerate(crowd(60)):
        arm = recs.recommend(BOUGHT, item=goods.teapot, user=user).arm
        if number % (2 if arm == "nothing" else 5):
            shop.order(user, goods.bell)
    sync_all()
    Experiment.objects.update(started_at=F("started_at") - timedelta(days=6))
    found = report()
    assert (found["winner"], found["days"]) == (None, 7)
    assert f"about {found['days_needed']} more day" in found["conclusion"]


@pytest.mark.parametrize("days", [30, 60])  # its own orders; only those from before it
def test_retention_leaves_a_finished_report_as_it_was(decided, shop, goods, days):
    decided("also-bought")
    for order in Order.objects.order_by("-pk")[:30]:
        shop.order(order.customer, goods.tea, placed_at=order.placed_at - timedelta(days=50))
    experiment("stop", "test")
    back = timedelta(days=40)
    Experiment.objects.update(started_at=F("started_at") - back, ended_at=F("ended_at") - back)
    Participant.objects.update(at=F("at") - back)
    Order.objects.update(placed_at=F("placed_at") - back)
    sync_all()
    before = report()
    Retention.objects.create(kind="purchase", days=days)
    build()
    assert report() == before
    assert before["winner"] == "also-bought"


def test_an_arm_starts_only_once_it_is_built_and_an_edit_marks_the_result(goods):
    mine = strategy("mine", "bought-together")
    with pytest.raises(CommandError, match="“mine” are not built yet"):
        start(against="mine")
    assert not Experiment.objects.filter(running=True).exists()
    build()
    start(against="mine")
    with pytest.raises(ProtectedError):
        mine.delete()
    Strategy.objects.filter(name="mine").update(plugin="content")
    build()
    Strategy.objects.filter(name="mine").update(plugin="bought-together")
    experiment("stop", "test")
    assert [each[:17] for each in report()["warnings"]] == ["“mine” was edited"]
    mine.delete()


def test_mistakes_name_their_cause(goods):
    start()
    for line, cause in {
        f"start other --placement {BOUGHT} --against site": "“test” is running there",
        "start test --placement cart --against nothing": "already an experiment named",
        "start x --placement carts --against nothing": "Known: audience",
        "start x --placement audience --against nothing": "not shown to shoppers",
        "start x --placement cart": "from 1 to 7",
        "start x --placement cart --against nothin": "is not a strategy",
        "start x --placement trending --against content": "cannot make lists",
        "start x --placement cart --against site --shares 1": "also-bought, site",
        "start x --placement cart --against site --shares 1 nan": "half a percent",
        "start x --placement cart --against site --shares 1 0": "half a percent",
        "start x --site-wide --against similar": "only be against nothing",
        "start 'a b' --site-wide": "slug",
        "report x": "Known: test",
        "stop test --json": "does not take --json",
    }.items():
        with pytest.raises(CommandError, match=cause):
            experiment(*shlex.split(line))
    assert Experiment.objects.count() == 1


def test_staff_plan_see_the_forecast_and_start(boss, goods, shop, crowd):
    for user in crowd(120):
        shop.order(user, goods.tea)
    sync_all()
    cart = Placement.objects.get(name="cart").pk
    page = boss.post(
        "experiment/add/", name="t", placement=cart, against="nothing", shares="80%/20"
    )
    assert "also-bought 80% nothing 20%" in text(page)
    # 133 buyers of whom 7 spent 30 and 6 spent 20; 3.2 + 0.84 standard errors.
    assert "2 weeks 96%" in text(page)
    assert "Too few people have bought" in text(boss.press(page, "Start"))
    assert "has started already" in text(boss.press(page, "Start"))
    assert "“t” decides what people see here" in boss.read(f"placement/{cart}/change/")
    assert boss.post(f"experiment/{Experiment.objects.get().pk}/delete/").status_code == 403


def test_the_manuals_commands(goods, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in examples("experiments.md", "console")[0].splitlines():
        assert experiment(*shlex.split(line)[3:])
    assert Experiment.objects.filter(running=True).count() == 1
