import json
from datetime import timedelta

import pytest
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.contrib.sessions.backends import signed_cookies
from django.db import DatabaseError, transaction
from django.utils import timezone

import recframework as recs
from recframework.hosts import hashing, registry
from recframework.hosts.identity import Person
from recframework.ingest import events, privacy
from recframework.ingest.events import Event, EventWriter
from recframework.ingest.sync import sync_all
from recframework.models import Erasure, Interaction, Item, Problem, Recommendation, Visitor
from tests.host.models import Order, Product, Review
from tests.host.shop import Purchases, order, product, user
from tests.hosts.helpers import Reviews, did, history, visit


@pytest.fixture
def buyer(shop, register):
    """Someone with an order, a guest order, an undated review, a search and a stored list."""
    register("host.Review", Reviews)
    buyer, pot = user("a", email="a@example.com"), product("Pot")
    order(buyer, pot, email=buyer.email)
    order(None, pot, email=buyer.email)
    Review.objects.create(product=pot, author=buyer, stars=5)
    sync_all()
    recs.track(buyer, None, "search", query="tea")
    visitor = Visitor.objects.get(kind="user")
    Recommendation.objects.create(list_set_id=1, subject=1, visitor_id=visitor.pk, data=b"")
    return buyer


def traces():
    return len(history()) + Visitor.objects.count() + Recommendation.objects.count()


def test_forgetting_holds_through_syncs_and_saves(buyer, commit):
    recs.forget(buyer)
    assert traces() == 0
    with commit():
        Order.objects.first().save()
    assert sync_all()["interactions"]["erased"] == 3
    assert not recs.track(buyer, Product.objects.get(), "like", at=Order.objects.first().placed_at)
    assert traces() == 0
    assert {tuple(row) for row in Erasure.objects.values()} == {("id", "digest", "at")}


def test_what_someone_does_after_being_forgotten_counts(buyer):
    recs.forget(visit(buyer, sec_gpc="1"))
    order(buyer, product("Cup"))
    sync_all()
    assert history() == ["Cup"]


def test_forgetting_holds_through_imports_even_one_that_is_running(buyer, monkeypatch):
    event = Event(Person("imported", "42"), Item.objects.get().pk)
    dates = [None, timezone.now() - timedelta(1), timezone.now() + timedelta(9999)]
    visitor_ids = events.visitor_ids
    monkeypatch.setattr(events, "visitor_ids", lambda p: recs.forget(42) or visitor_ids(p))
    for _ in range(2):
        EventWriter().write(event._replace(at=at) for at in dates)
        assert not Visitor.objects.filter(kind="imported").exists()


def test_anonymous_visitors_and_guests_can_be_forgotten(buyer):
    request = visit()
    recs.track(request, Product.objects.get(), "view")
    recs.forget(request)
    recs.forget(visit(session="x" * 32))
    recs.forget(email="A@example.com")
    assert Visitor.objects.get().kind == "user"
    with pytest.raises(ValueError, match="Name a person"):
        recs.forget(None)


def test_deleting_a_user_forgets_them_unless_it_is_rolled_back(buyer):
    before = traces()
    with transaction.atomic():
        User.objects.all().delete()
        transaction.set_rollback(True)
    assert traces() == before
    for email in ("", "work@example.com"):
        order(buyer, Product.objects.get(), email=email)
    sync_all()
    buyer.delete()
    sync_all()  # the orders remain, and now look like guests'
    assert traces() == 0


def test_a_failed_erasure_is_never_silent_and_is_made_good(buyer, monkeypatch, caplog):
    def fail(visitors):
        raise DatabaseError("disk full")

    with monkeypatch.context() as patch:
        patch.setattr(privacy, "remove", fail)
        with pytest.raises(DatabaseError):
            recs.forget(buyer)
        buyer.delete()
    assert "Failed while erasing a deleted user" in caplog.text
    assert "disk full" in Problem.objects.get().message
    assert sync_all()["erased_users"] == 1
    assert not Visitor.objects.filter(kind="user").exists()


def test_opting_out_outlasts_being_forgotten(buyer):
    pot = Product.objects.get()
    recs.opt_out(buyer)
    assert not Recommendation.objects.exists()
    recs.forget(buyer)
    assert not recs.track(buyer, pot, "view")
    recs.opt_in(buyer)
    assert recs.track(buyer, pot, "view")


def test_export_has_one_persons_data(buyer):
    recs.track(user("b"), Product.objects.get(), "like")
    exported = json.loads(json.dumps(recs.export_person(buyer)))
    assert exported["identities"] == [{"kind": "user", "key": str(buyer.pk), "opted_out": False}]
    assert {(row["kind"], row["title"], row["query"]) for row in exported["interactions"]} == {
        ("purchase", "Pot", ""),
        ("rating", "Pot", ""),
        ("search", None, "tea"),
    }
    # An account's address may be unverified, so guest orders are given only on request.
    assert len(exported["interactions"]) == 3
    assert len(recs.export_person(buyer, email=buyer.email)["interactions"]) == 4


@pytest.fixture
def guest(shop):
    """A browser that viewed and ordered under an address at which someone else ordered before."""
    pot, cup, jug = map(product, ("Pot", "Cup", "Jug"))
    order(None, jug, email="ann@example.com")
    recs.track(request := visit(), pot, "view")
    recs.track(request, pot, "purchase", basket=order(None, pot, cup, email="ann@example.com"))
    return request


@pytest.mark.parametrize("synced", [False, True])
def test_a_browser_is_forgotten_with_its_orders_and_no_others(guest, synced):
    if synced:
        sync_all()
    assert did(guest) == ["Pot"]
    recs.forget(guest)
    sync_all()
    assert (history(), Interaction.reports.count()) == (["Jug"], 1)
    assert Visitor.objects.get().kind == "guest"


def test_a_guest_is_erased_with_the_browser_that_ordered(guest, admin_client):
    sync_all()
    assert did(email="ann@example.com", kind="view") == []
    pk = Visitor.objects.get(kind="guest").pk
    admin_client.post(f"/admin/recframework/visitor/{pk}/delete/")
    sync_all()
    assert Interaction.reports.count() == Visitor.objects.count() == 0


def test_erasing_an_address_spares_the_account_that_typed_it(guest):
    login(guest, bob := user("bob"))
    sync_all()
    recs.forget(email="ann@example.com")
    sync_all()
    assert (did(bob), did(bob, "view"), history()) == ([], ["Pot"], ["Pot"])


@pytest.mark.parametrize("synced", [False, True])
def test_an_erasure_outlives_the_name_of_a_source(shop, register, synced):
    order(ann := user("ann"), product("Pot"), email="billing@example.com")
    if synced:
        sync_all()
    ann.delete()
    registry.sources.clear()
    register("host.OrderLine", type("Sales", (Purchases,), {}))
    sync_all()
    assert history() == []


def test_guests_erasures_and_refusals_outlive_the_secret_key(shop, settings):
    pot = product("Pot")
    recs.opt_out(request := visit())
    recs.forget(email="ann@example.com")
    order(None, pot, email="ann@example.com", placed_at="2024-05-01T12:00Z")
    settings.SECRET_KEY = "rotated"
    hashing.stored_key.cache_clear()  # as in the next process
    sync_all()
    assert not recs.track(request, pot, "view")
    assert history() == []


@pytest.mark.parametrize("noticed", ["on saving", "at login", "by the scan"])
def test_a_newcomer_with_a_used_id_starts_with_nothing(shop, noticed):
    recs.track(ann := user("ann"), None, "search", query="private")
    recs.opt_out(ann)
    User.objects.filter(pk=ann.pk)._raw_delete("default")
    newcomer = User(pk=ann.pk, username="bob")
    newcomer.save() if noticed == "on saving" else User.objects.bulk_create([newcomer])
    if noticed == "at login":
        login(visit(), newcomer)
    elif noticed == "by the scan":
        sync_all()
    assert recs.export_person(newcomer)["identities"] == history() == []


def test_a_user_who_is_loaded_again_is_the_same_person(shop):
    recs.track(ann := user("ann"), None, "search", query="tea")
    User.objects.filter(pk=ann.pk)._raw_delete("default")
    ann.save()
    sync_all()
    assert did(ann, "search") == ["tea"]


def test_two_cookie_sessions_with_the_same_contents_are_two_people(shop):
    first, second = visit(), visit()
    for request in (first, second):
        request.session = signed_cookies.SessionStore()
        request.session["cart"] = []
        request.session.save()
    second.session = signed_cookies.SessionStore(first.session.session_key)
    for request, query in ((first, "private"), (second, "tea")):
        assert recs.track(request, None, "search", query=query)
        request.session["cart"] = [1]
        request.session.save()
    assert (did(first, "search"), did(second, "search")) == (["private"], ["tea"])
    login(second, bob := user("bob"))
    assert did(bob, "search") == ["tea"]


def test_an_erasure_outlives_a_change_of_basket(shop, register):
    order(ann := user("ann"), product("Pot"), email="billing@example.com")
    sync_all()
    ann.delete()
    registry.sources.clear()
    register("host.OrderLine", Purchases, basket="order__status")
    sync_all()
    assert history() == []


def test_forgetting_an_address_reaches_an_order_that_is_not_paid_yet(shop):
    placed = order(None, pot := product("Pot"), email="ann@example.com", status="cancelled")
    recs.track(visit(), pot, "purchase", basket=placed)
    recs.forget(email="ann@example.com")
    assert not Visitor.objects.exists()


def test_an_edited_date_of_joining_makes_nobody_a_newcomer(shop):
    recs.opt_out(ann := user("ann"))
    ann.date_joined = timezone.now()
    ann.save()
    sync_all()
    assert Visitor.objects.get().opted_out
