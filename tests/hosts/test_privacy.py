import json
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import DatabaseError, transaction
from django.utils import timezone

import recframework as recs
from recframework.hosts.identity import Person
from recframework.ingest import events, privacy
from recframework.ingest.events import Event, EventWriter
from recframework.ingest.sync import sync_all
from recframework.models import Erasure, Item, Problem, Recommendation, Visitor
from tests.host.models import Order, Product, Review
from tests.host.shop import order, product, user
from tests.hosts.helpers import Reviews, history, visit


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


def test_a_half_loaded_user_table_erases_nobody(buyer, caplog):
    people = [Person("user", str(10_000 + number)) for number in range(20)]
    events.visitor_ids({person.digest: person for person in people})
    assert sync_all()["erased_users"] == 0
    assert "20 users have vanished" in caplog.text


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
