from datetime import UTC, datetime, timedelta, timezone

import pytest
from django.db.models import F

import recframework as recs
from recframework.hosts.identity import Person
from recframework.hosts.products import ids_by_key
from recframework.hosts.registry import sources
from recframework.ingest import sources as reading
from recframework.ingest.events import Event, EventWriter
from recframework.ingest.items import ItemRecord, write_items
from recframework.ingest.sync import sync_all
from recframework.models import Import, Interaction, Visitor
from tests.host.models import Order, OrderLine, Review, Variant
from tests.host.shop import Products, Purchases, order, product, user
from tests.hosts.helpers import Reviews, history

pytestmark = pytest.mark.django_db
NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


def test_sync_is_idempotent(shop):
    placed = order(user("a"), product("Pot"), product("Cup"), placed_at=NOON)
    assert sync_all()["interactions"]["added"] == 2
    rows = history("pk", "at", "basket", "amount", "visitor__key")
    assert rows[0][1:] == (NOON, str(placed.pk), 10, str(placed.customer_id))
    counts = sync_all()["interactions"]
    assert {name: count for name, count in counts.items() if count} == {"unchanged": 2}
    assert history("pk", "at", "basket", "amount", "visitor__key") == rows


def test_the_scan_notices_updates_bulk_calls_deletions_and_cancellations(shop):
    pot, cup, jug, buyer = product("Pot"), product("Cup"), product("Jug"), user("a")
    kept, cancelled, deleted = (order(buyer, pot) for _ in range(3))
    sync_all()
    Order.objects.filter(pk=cancelled.pk).update(status="cancelled")
    deleted.delete()
    kept.lines.update(product=cup)
    OrderLine.objects.bulk_create([OrderLine(order=kept, product=jug), OrderLine(order=kept)])
    sync_all()
    assert history() == ["Cup", "Jug"]
    kept.lines.update(total=F("total") + 1)
    assert sync_all()["interactions"]["changed"] == 2
    assert history("amount") == [11, 11]
    sources.clear()
    sync_all()
    assert history() == []


def test_guests_are_a_keyed_hash_or_only_a_basket(shop):
    pot = product("Pot")
    for email in ("Guest@example.com ", "guest@example.com", ""):
        order(None, pot, email=email)
    sync_all()
    guest = Visitor.objects.get()
    assert guest.kind == "guest"
    assert "example" not in guest.key
    assert history("visitor") == [guest.pk, guest.pk, None]


def test_variants_in_one_order_are_one_purchase_across_pages(register, monkeypatch):
    monkeypatch.setattr(reading, "EVENTS_PER_TRANSACTION", 2)
    register("host.Product", Products, variants="children")
    register("host.OrderLine", Purchases)
    shirt = product("Shirt")
    order(user("a"), product("Pot"), *(product("", parent=shirt) for _ in range(3)))
    sync_all()
    assert history("item__title", "amount") == [("Pot", 10), ("Shirt", 30)]


@pytest.mark.parametrize("item", ["variant", "sku"])
def test_a_line_may_name_a_variant_or_a_stable_key(register, item):
    register("host.Product", Products, variants="variants", key="sku")
    register("host.OrderLine", Purchases, item=item)
    variant = Variant.objects.create(product=product("Shirt", sku="S1"))
    OrderLine.objects.create(order=order(user("a")), variant=variant, sku="S1")
    sync_all()
    assert history() == ["Shirt"]


def test_a_changed_review_is_one_fresh_rating(shop, register, commit):
    register("host.Review", Reviews)
    with commit():
        review = Review.objects.create(product=product("Pot"), author=user("a"), stars=5)
        Review.objects.create(product=review.product, author=user("no stars"))
    [first] = history("pk")
    review.stars = 1
    with commit():
        review.save()
    [(second, value)] = history("pk", "value")
    assert (second > first, value) == (True, 1)


def test_an_order_counts_on_commit_in_bulk_or_once_it_is_paid(shop, commit):
    pot = product("Pot")
    with commit():
        placed = order(user("a"), status="cancelled")
        OrderLine.objects.bulk_create([OrderLine(order=placed, product=pot)])
    assert history() == []
    placed.status = "paid"
    with commit():
        placed.save()
    assert history() == ["Pot"]
    assert sync_all()["interactions"]["unchanged"] == 1


@pytest.mark.parametrize("with_basket", [True, False])
@pytest.mark.parametrize("first", ["track", "commit", "scan"])
def test_a_purchase_both_tracked_and_synced_counts_once(shop, commit, first, with_basket):
    pot, buyer = product("Pot"), user("a")
    with commit(execute=first == "commit"):
        placed = order(buyer, pot)
    if first == "scan":
        sync_all()
    recs.track(buyer, pot, "purchase", basket=placed if with_basket else None)
    assert history() == ["Pot"]
    sync_all()
    assert history("item__title", "amount") == [("Pot", 10)]
    Order.objects.update(status="cancelled")
    sync_all()
    assert history() == []


def test_a_tracked_purchase_that_no_source_has_is_kept(shop):
    pot, buyer = product("Pot"), user("a")
    order(buyer, pot, placed_at=NOON)
    recs.track(buyer, pot, "purchase")
    sync_all()
    assert len(history()) == 2


@pytest.fixture
def event(db):
    write_items([ItemRecord("pot")])
    return Event(Person("imported", "42"), ids_by_key(["pot"])["pot"], "view", NOON)


@pytest.mark.parametrize("use_tz", [True, False])
def test_one_instant_in_any_zone_is_one_event(event, settings, use_tz):
    settings.USE_TZ, settings.TIME_ZONE = use_tz, "Asia/Tokyo"
    spellings = [NOON, NOON.astimezone(timezone(timedelta(hours=8))), datetime(2024, 5, 1, 21)]
    for at in spellings:
        assert EventWriter().write([event._replace(at=at)]).changed == 0
    assert history("at") == [spellings[0 if use_tz else 2]]


def test_keys_that_a_database_might_confuse_stay_apart(event):
    keys = ["abc", "ABC", "ábc", "abc ", "007", "7", "a:b/c"]
    write_items(ItemRecord(key) for key in keys)
    ids = ids_by_key(keys)
    EventWriter().write(Event(Person("imported", key), ids[key]) for key in keys)
    assert history("visitor__key", "item__key") == [(key, key) for key in keys]


def test_a_dry_run_counts_what_a_real_one_does(event):
    rating = event._replace(kind="rating", value=3)
    EventWriter().write([event, rating])
    new = event._replace(person=Person("imported", "43"))
    counts = []
    for dry_run in (True, False):
        assert (len(history()), Visitor.objects.count()) == (2, 1)
        writer = EventWriter(dry_run=dry_run)
        writer.write([event, rating._replace(value=4), new])
        counts.append(writer.write([new, rating]))
    assert counts[0] == counts[1]
    assert (counts[0].added, counts[0].changed, counts[0].unchanged) == (1, 1, 3)


def test_a_load_changes_nothing_that_counts(event):
    rating, deferred = event._replace(kind="rating", value=3), []
    EventWriter().write([rating])
    writer = EventWriter(load=Import.objects.create().pk, defer=deferred.extend)
    writer.write([event, rating._replace(value=4)])
    assert [row.value for row in Interaction.objects.counted()] == [3]
    assert (history("kind"), deferred) == (["rating", "view"], [rating._replace(value=4)])
