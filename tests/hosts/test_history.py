"""One event is one event, whoever reports it, and nothing that someone did is lost."""

from datetime import UTC, datetime, timedelta

import pytest
from django.contrib.auth import login
from django.db import connection
from django.db.models import Sum
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

import recframework as recs
from recframework.ingest import sources
from recframework.ingest.sync import sync_all
from recframework.models import Control, Interaction, Retention, Visitor
from tests.host.models import Customer, OrderLine, Review, TillLine
from tests.host.shop import Customers, Products, Purchases, Till, customer, order, product, user
from tests.hosts.helpers import Reviews, click, did, history, revenue, titles, visit
from tests.shops import build, manage, only

pytestmark = pytest.mark.django_db


@pytest.fixture
def pot(shop):
    made = [product(name) for name in ("Pot", "Cup", "Jug")]
    sync_all()
    return made[0]


def ago(**time):
    return timezone.now() - timedelta(**time)


@pytest.mark.parametrize("synced", ["before the report", "before signing up", "afterwards"])
def test_a_guests_purchase_stays_theirs_when_they_sign_up(pot, commit, synced):
    only("for-you")
    click(request := visit(), pot)
    with commit(execute=synced == "before the report"):
        placed = order(None, pot, email="typed@example.com")
    recs.track(request, pot, "purchase", basket=placed)
    if synced == "before signing up":
        sync_all()
    login(request, ann := user("ann"))
    build()
    assert (did(ann), history(), revenue()) == (["Pot"], ["Pot"], 10)
    assert sorted(titles(recs.recommend("for-you", user=ann))) == ["Cup", "Jug"]
    for status, bought in (("cancelled", []), ("paid", ["Pot"])):
        placed.status = status
        with commit():
            placed.save()
        assert (did(ann), revenue()) == (bought, 10 * len(bought))


def test_builds_learn_a_guests_order_as_that_of_the_account_that_placed_it(pot):
    only("audience")
    cup, request = product("Teacup"), visit()
    for name in ("bob", "cat"):
        order(user(name), pot, cup)
    recs.track(request, pot, "purchase", basket=order(None, pot, email="typed@example.com"))
    login(request, ann := user("ann"))
    build()
    assert [member.user for member in recs.audience(cup, strategy="bought-together")] == [ann]


@pytest.mark.parametrize("web", ["account", "guest"])
def test_two_peoples_orders_with_one_number_are_two_purchases(pot, web):
    buyer = user("bob") if web == "account" else None
    order(buyer, pot, pk=1001, email="bob@example.com")
    recs.track(ann := user("ann", email="ann@example.com"), pot, "purchase", basket=1001)
    sync_all()
    assert (did(ann), history()) == (["Pot"], ["Pot", "Pot"])


def test_an_order_under_ones_own_address_is_ones_own(pot):
    placed = order(None, pot, email="Ann@example.com", placed_at=ago(days=2))
    recs.track(ann := user("ann", email="ann@example.com"), pot, "purchase", basket=placed.pk)
    sync_all()
    assert (did(ann), history("amount")) == (["Pot"], [10])


def test_two_sources_may_number_their_orders_alike(pot, register):
    register("host.TillLine", Till)
    TillLine.objects.create(product=pot, receipt=order(None, pot).pk)
    sync_all()
    assert history() == ["Pot", "Pot"]


def test_an_undated_source_swallows_only_what_was_tracked_as_it_arrived(register, commit):
    register("host.Product", Products)
    register("host.OrderLine", Purchases, timestamp=None)
    pot, ann = product("Pot"), user("ann")
    for days in (300, 30):
        recs.track(ann, pot, "purchase", at=ago(days=days))
    with commit():
        order(ann, pot)
    recs.track(ann, pot, "purchase")
    sync_all()
    assert did(ann) == ["Pot"] * 3


def test_lines_of_one_product_add_up_wherever_their_keys_put_them(pot, register, monkeypatch):
    monkeypatch.setattr(sources, "EVENTS_PER_TRANSACTION", 7)
    register("host.TillLine", Till)
    receipts = [*range(30), *range(30), ""]
    TillLine.objects.bulk_create(TillLine(product=pot, receipt=number) for number in receipts)
    for _ in range(2):
        sync_all()
        assert history("amount") == [20] * 30


def test_each_edit_of_an_order_counts_at_commit(pot, commit):
    cup, ann = product("Teacup"), user("ann")
    with commit():
        placed = order(ann, pot, pot, pot)
    first, second, third = placed.lines.order_by("pk")
    third.product, second.total = cup, 15
    for edit, expected in (
        (third.save, [("Pot", 20), ("Teacup", 10)]),
        (second.save, [("Pot", 25), ("Teacup", 10)]),
        (first.delete, [("Pot", 15), ("Teacup", 10)]),
        (third.delete, [("Pot", 15)]),
        (placed.delete, []),
    ):
        with commit():
            edit()
        assert sorted(history("item__title", "amount")) == expected


def test_a_removed_wish_stops_counting_at_commit(pot, register, commit):
    register("host.Review", Reviews, kind="wishlist", value=None)
    with commit():
        wish = Review.objects.create(product=pot, author=(ann := user("ann")))
    recs.track(ann, pot, "wishlist")
    assert did(ann, "wishlist") == ["Pot"]
    with commit():
        wish.delete()
    assert did(ann, "wishlist") == []


def test_saving_a_line_reads_neither_its_whole_order_nor_its_customers_past(
    pot, commit, monkeypatch
):
    goods, ann = [product(f"Thing {number}") for number in range(30)], user("ann")
    placed = order(ann, *goods)
    sync_all()
    read, events_of = [], sources.events_of
    monkeypatch.setattr(sources, "events_of", lambda *a: read.extend(a[2]) or events_of(*a))
    with CaptureQueriesContext(connection) as queries, commit():
        line = OrderLine.objects.create(order=placed, product=pot)
    line.total = 11
    with commit():
        line.save()
    assert len(read) == 2
    assert len(queries) < 30
    assert Interaction.objects.aggregate(Sum("amount")) == {"amount__sum": 311}


@pytest.mark.parametrize("why", ["switched off", "opted out"])
def test_nothing_is_recorded_of_a_purchase_against_the_word_of_the_admin(pot, commit, why):
    order(ann := user("ann"), pot)
    sync_all()
    recs.opt_out(ann) if why == "opted out" else Control.change(tracking=False)
    with commit():
        order(ann, product("Teacup"))
    sync_all()
    assert history() == ["Pot"]
    recs.opt_in(ann)
    Control.change(tracking=True)
    sync_all()
    assert history() == ["Pot", "Teacup"]


@pytest.mark.parametrize("synced_first", [False, True])
def test_a_browser_that_opted_out_leaves_no_guest_order(pot, commit, synced_first):
    recs.opt_out(request := visit())
    with commit(execute=synced_first):
        placed = order(None, pot, email="ann@example.com")
    assert not recs.track(request, pot, "purchase", basket=placed)
    sync_all()
    assert not Interaction.reports.exists()
    assert list(Visitor.objects.values_list("kind", "opted_out")) == [("anonymous", True)]


def test_what_has_expired_stays_gone_and_takes_its_visitor_along(pot, commit):
    only("trending")
    placed = order(user("ann"), pot, placed_at=ago(days=40))
    recs.track(visit(), pot, "view", at=ago(days=40))
    recs.opt_out(bob := user("bob"))
    build()
    assert (len(history()), Visitor.objects.count()) == (2, 3)
    Retention.objects.bulk_create(Retention(kind=kind, days=30) for kind in ("purchase", "view"))
    build()
    with commit():
        placed.save()
        placed.lines.get().save()
    assert (history(), Visitor.objects.get().key) == ([], str(bob.pk))


def test_a_number_that_no_build_could_use_is_left_out_of_a_source(pot, register):
    class Huge(Reviews):
        value = "huge"

        def queryset(self):
            return Review.objects.annotate(huge=Sum("stars") * 1e39)

    register("host.Review", Huge)
    Review.objects.create(product=pot, author=user("ann"), stars=1)
    sync_all()
    assert history() == []


def test_an_imported_copy_of_the_orders_table_counts_once(register, tmp_path):
    register("host.Product", Products, key="sku")
    register("host.OrderLine", Purchases)
    order(ann := user("ann"), product("Pot", sku="P1"), placed_at="2024-05-01T12:00Z")
    (file := tmp_path / "orders.csv").write_text(
        "user,item,timestamp\nann,P1,2024-05-01T12:00Z\nann,P1,2023-05-01T12:00Z"
    )
    manage("recs_import", "interactions", str(file), "--accounts", "username")
    sync_all()
    assert did(ann) == ["Pot", "Pot"]


@pytest.mark.parametrize("whose", ["an account's", "a guest's of long ago"])
def test_a_browser_cannot_claim_anothers_order_with_the_same_number(pot, commit, whose):
    bob = user("bob") if "account" in whose else None
    order(bob, pot, pk=1001, email="bob@example.com", placed_at=ago(days=1 if bob else 200))
    sync_all()
    recs.track(request := visit(), pot, "purchase", basket=1001)
    recs.forget(request)
    sync_all()
    assert did(bob, email="bob@example.com") == ["Pot"]


def test_a_purchase_in_an_undated_source_is_credited_through_its_tracked_report(register):
    register("host.Product", Products)
    register("host.OrderLine", Purchases, timestamp=None)
    pot, request = product("Pot"), visit(user("ann"))
    sync_all()
    click(request, pot)
    recs.track(request, pot, "purchase", basket=order(request.user, pot))
    sync_all()
    assert revenue() == 10


def test_an_order_that_is_cancelled_counts_at_commit_with_no_basket_too(register, commit):
    register("host.Product", Products)
    register("host.OrderLine", Purchases, basket=None)
    placed = order(user("ann"), product("Pot"))
    sync_all()
    placed.status = "cancelled"
    with commit():
        placed.save()
    assert history() == []


def test_a_many_to_many_source_follows_its_relation_at_commit(register, commit):
    register("host.Product", Products)
    register(Customer.wishes.through, recs.Source, kind="wishlist", item="product", user="customer")
    register("host.Customer", Customers)
    ann, pot = customer("Ann"), product("Pot")
    for change, wishes in ((ann.wishes.add, ["Pot"]), (ann.wishes.remove, [])):
        with commit():
            change(pot)
        assert did(ann, "wishlist") == wishes


def test_a_far_date_breaks_no_build(pot):
    recs.track(user("ann"), pot, "purchase", at=datetime(1, 1, 1, 0, 30, tzinfo=UTC))
    sync_all()
    assert history() == ["Pot"]
