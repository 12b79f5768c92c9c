"""A refresh takes in what came since the last build, and agrees with what a full one would make."""

import random
from datetime import timedelta

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.utils import timezone

import recframework as recs
from recframework.engine import publishing
from recframework.engine.data import event_log
from recframework.engine.data.event_log import EventLog
from recframework.engine.jobs import runs
from recframework.hosts import registry
from recframework.models import (
    Blob,
    Control,
    Interaction,
    ListSet,
    Placement,
    Recommendation,
    Run,
    Strategy,
    Task,
    Visitor,
)
from tests.host.models import Order, OrderLine, Product
from tests.workers.shop import age, fill, show
from tests.workers.test_schedule import tick


@pytest.fixture(autouse=True)
def built(shop):
    fill()
    show(
        similar_items="content",
        others_also_bought="bought-together",
        for_you="user-cf",
        trending="trending",
    )
    Placement.objects.create(
        name="newest", goal="popular", strategy=Strategy.objects.get(name="newest")
    )
    shop.product("garden hose"), shop.product("brass nozzle")
    call_command("recs_build", verbosity=0)


def refresh():
    call_command("recs_build", "--refresh", verbosity=0)
    return Run.objects.first()


def titles(placement, name=None, **options):
    item = name and Product.objects.get(name=name)
    return [result.title for result in recs.recommend(placement, item=item, **options)]


def order_in_bulk(people, *names):
    """No signal is sent."""
    orders = Order.objects.bulk_create(Order(customer=person) for person in people)
    products = Product.objects.filter(name__in=names)
    OrderLine.objects.bulk_create(OrderLine(order=o, product=p) for o in orders for p in products)
    return Order.objects.filter(pk__in=[order.pk for order in orders])


def test_new_orders_make_pairs_and_trends_and_leave_when_cancelled():
    assert titles("others-also-bought", "garden hose") == []
    orders = order_in_bulk(User.objects.all()[:6], "garden hose", "brass nozzle")
    for _ in range(2):
        assert refresh().kind == Run.Kind.REFRESH
        assert titles("others-also-bought", "garden hose") == ["brass nozzle"]
        assert set(titles("trending", n=2)) == {"garden hose", "brass nozzle"}
    call_command("recs_build", verbosity=0)
    orders.update(status="cancelled")
    refresh()
    assert titles("others-also-bought", "garden hose") == []
    assert "garden hose" not in titles("trending")


def test_only_touched_rows_are_made_and_they_are_those_of_a_full_build():
    people = list(User.objects.order_by("pk")[:3])
    order_in_bulk(people, "red lamp", "blue spade")

    def lists():
        together = [titles("others-also-bought", name) for name in ("red lamp", "blue spade")]
        return [*together, *(titles("for-you", user=person) for person in people)]

    before, made = lists(), ListSet.objects.filter(run=refresh())
    refreshed, rows = lists(), Recommendation.objects.filter(list_set__in=made)
    assert rows.filter(list_set__name__contains="bought-together").count() == 2
    assert rows.exclude(visitor_id=None).count() == 3
    assert [[r.title for r in own] for _, own in recs.recommend_many("for-you", people)] == (
        refreshed[2:]
    )
    call_command("recs_build", verbosity=0)
    assert before != refreshed == lists()


def test_a_view_leaves_the_rows_of_what_is_bought_together():
    recs.track(User.objects.first(), Product.objects.get(name="red lamp"), "view")
    rows = Recommendation.objects.filter(list_set__run=refresh())
    assert rows.exclude(visitor_id=None).count() == 1
    assert not rows.filter(list_set__name__contains="bought-together").exists()


def test_a_new_product_joins_newest_and_its_neighbours_and_leaves_them_when_edited(shop, commit):
    Product.objects.bulk_create([Product(name="tall red kettle")])
    refresh()
    assert "tall red kettle" in titles("newest", n=3)
    assert titles("similar-items", "red kettle")[0] == "tall red kettle"
    assert titles("similar-items", "tall red kettle")[0] == "red kettle"
    call_command("recs_build", verbosity=0)
    with commit():
        Product.objects.filter(name="tall red kettle").update(name="tall blue lamp")
        Product.objects.get(name="tall blue lamp").save()
    refresh()
    assert "tall blue lamp" not in titles("similar-items", "red kettle")
    assert titles("similar-items", "blue lamp")[0] == "tall blue lamp"


def test_a_plugin_that_is_slow_to_fit_keeps_its_state_among_new_people_and_products(shop):
    show(for_you="ease", others_also_bought="ease-orders")
    call_command("recs_build", verbosity=0)
    Product.objects.bulk_create([Product(name="sofa")])
    newcomers = [shop.user(f"new-{number}") for number in range(20)]
    order_in_bulk(newcomers, "red lamp", "sofa")
    run = refresh()
    assert not run.tasks.filter(stage="fit").exists()
    assert titles("for-you", user=newcomers[-1])


def test_ticks_refresh_at_the_interval_and_only_after_a_change(commit):
    def after(minutes):
        age("created_at", minutes=minutes)
        return tick()

    assert after(16) == []
    recs.track(User.objects.first(), Product.objects.first(), "view")
    assert (after(14), after(16), after(16)) == ([], ["partial"], [])
    Control.change(refresh_every=60)
    orders = order_in_bulk(User.objects.all()[:1], "garden hose")
    assert (after(16), after(61), after(61)) == ([], ["partial"], [])
    with commit():
        orders.get().delete()
    assert (after(61), after(61)) == (["partial"], [])


def test_ticks_rest_after_a_long_refresh(shop, commit):
    now = timezone.now()
    last = Run.objects.filter(pk=refresh().pk)
    last.update(started_at=now - timedelta(minutes=2), finished_at=now - timedelta(minutes=1))
    with commit():
        shop.product("tall lamp")
    assert tick() == []
    last.update(started_at=now - timedelta(minutes=6), finished_at=now - timedelta(minutes=5))
    assert tick() == ["partial"]


def test_it_builds_where_there_is_nothing_to_refresh_and_waits_for_a_build_under_way():
    Run.objects.update(manifest={"format": 0})
    assert refresh().kind == Run.Kind.FULL
    runs.start()
    with pytest.raises(CommandError, match="under way"):
        refresh()


@pytest.mark.slow
def test_refreshes_leave_storage_bounded():
    show(trending="trending")
    call_command("recs_build", verbosity=0)

    def rows_after(refreshes):
        for _ in range(refreshes):
            refresh()
        return [model.objects.count() for model in (Run, Task, Blob, ListSet, Recommendation)]

    assert rows_after(21) == rows_after(5)


@pytest.mark.parametrize("seed", range(5))
def test_a_log_that_is_read_again_in_part_is_the_log_read_whole(seed, monkeypatch):
    monkeypatch.setattr(event_log, "SPAN", 8)
    rng, user, events = random.Random(seed), User.objects.first(), Interaction.reports
    recs.track(user, kind="search", query="secret words")
    EventLog.read().without_searches().save(10**6)
    assert not [data for data in Blob.objects.values_list("data") if b"secret" in bytes(data[0])]
    pks = list(events.filter(query="").values_list("pk", flat=True))
    events.filter(pk__in=rng.sample(pks, 3)).delete()
    events.filter(pk__in=rng.sample(pks, 3)).update(visitor=Visitor.objects.first())
    recs.track(user, Product.objects.first(), "purchase", basket="0 first by name")
    recs.track(user, kind="search", query="lamp")

    def plain(log):
        columns, order = log.in_order_of_baskets(), log.columns["id"].argsort()
        columns["query"] = np.array(log.queries)[columns["query"]]
        for name in ("basket", "order"):  # only their sequence counts
            columns[name] = np.unique(columns[name], return_inverse=True)[1]
        return {name: column[order] for name, column in columns.items()}

    np.testing.assert_equal(
        plain(EventLog.load(10**6).brought_up_to_date()), plain(EventLog.read())
    )


def test_a_retraction_is_not_hidden_by_what_the_same_people_do_next(shop, commit):
    people = list(User.objects.all()[:3])
    order_in_bulk(people, "garden hose", "brass nozzle")
    call_command("recs_build", verbosity=0)
    with commit():
        OrderLine.objects.filter(product__name="brass nozzle").delete()
    for person in people:
        recs.track(person, Product.objects.first(), "view")
    refresh()
    assert titles("others-also-bought", "garden hose") == []


def test_an_erasure_drops_the_order_numbers_that_a_build_kept_and_starts_a_refresh():
    build = Run.objects.get()
    assert EventLog.load(build.pk).baskets
    recs.forget(User.objects.first())
    assert EventLog.load(build.pk) is None
    age("created_at", minutes=16)
    assert tick() == ["partial"]
    assert Run.objects.first().report["events"] == build.report["events"] - 15


def test_refreshes_wait_for_the_newest_build_to_be_on_show_and_then_catch_up(shop, commit):
    call_command("recs_build", verbosity=0)
    with commit():
        shop.product("tall red kettle")
    assert tick() == ["partial"]
    publishing.roll_back()
    publishing.resume()
    assert tick() == []
    publishing.resume(publish_newest=True)
    assert titles("similar-items", "tall red kettle")[0] == "red kettle"
    with commit():
        shop.product("small red kettle")
    assert tick() == ["partial"]


def test_a_new_storefront_gets_lists(register, shop):
    registry.catalogs.clear()
    register("host.Product", shop.Products, scope="tenant")
    call_command("recs_build", verbosity=0)
    Product.objects.bulk_create(Product(name=f"{w} lamp", tenant="b") for w in ("tall", "low"))
    refresh()
    assert titles("similar-items", "tall lamp") == ["low lamp"]


def test_a_bulk_load_is_noticed_after_a_deletion(commit):
    with commit():
        Product.objects.get(name="garden hose").delete()
    Product.objects.bulk_create([Product(name="tall red kettle")])
    tick()
    assert titles("similar-items", "tall red kettle")[0] == "red kettle"


def test_searches_follow_a_renamed_product(shop, commit):
    Placement.objects.filter(name="for-you").update(strategy=Strategy.objects.get(name="content"))
    call_command("recs_build", verbosity=0)
    with commit():
        Product.objects.filter(name="garden hose").update(name="steel wok")
        Product.objects.get(name="steel wok").save()
    refresh()
    for query, found in (("hose", []), ("wok", ["steel wok"])):
        recs.track(person := shop.user(query), kind="search", query=query)
        assert titles("for-you", user=person) == found


def test_orders_from_while_recording_was_off_are_caught_up():
    Control.change(tracking=False)
    order_in_bulk(User.objects.all()[:3], "garden hose", "brass nozzle")
    call_command("recs_build", verbosity=0)
    Control.change(tracking=True)
    refresh()
    assert titles("others-also-bought", "garden hose") == ["brass nozzle"]


def test_a_reason_never_names_a_product_that_has_gone(register, shop, commit):
    registry.catalogs.clear()
    register("host.Product", shop.Products, scope="tenant")
    Placement.objects.filter(name="for-you").update(strategy=Strategy.objects.get(name="content"))
    order_in_bulk([person := shop.user("one")], "red lamp")
    call_command("recs_build", verbosity=0)
    with commit():
        Product.objects.filter(name="red lamp").update(tenant="b")
        Product.objects.get(name="red lamp").save()
    refresh()
    reasons = {result.reason for result in recs.recommend("for-you", user=person, scope="")}
    assert reasons == {"Similar to what you looked at"}
