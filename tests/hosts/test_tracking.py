from datetime import UTC, datetime, timedelta

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth import login, logout
from django.db import transaction
from django.test import RequestFactory

import recframework as recs
from recframework.core.kinds import WEIGHTS
from recframework.hosts.identity import person_digest
from recframework.ingest import tracking
from recframework.ingest.items import ItemRecord, write_items
from recframework.models import Click, Control, Item, Problem, Visitor
from tests.host.models import Product
from tests.host.shop import product, user
from tests.hosts.helpers import history, visit


@pytest.fixture
def pot(shop):
    return product("Pot")


def test_every_kind_and_a_sites_own(pot, settings):
    settings.RECFRAMEWORK = {"KINDS": {"share": 0.5}}
    buyer, kinds = user("a"), [*WEIGHTS, "share"]
    for kind in kinds:
        details = {"query": "blue pot"} if kind == "search" else {"item": pot, "value": "4"}
        assert recs.track(buyer, kind=kind, **details)
    assert history("kind") == kinds


def test_tracking_from_async_code(pot):
    assert async_to_sync(recs.atrack)(visit(), pot, "view")
    assert history() == ["Pot"]


def test_imported_keys_are_not_users(pot):
    write_items([ItemRecord("42", title="Imported")])
    for who in (42, "42", user("a", pk=42)):
        recs.track(who, 42, "like")
    assert history("visitor__kind") == ["imported", "imported", "user"]
    assert Visitor.objects.count() == 2
    assert not recs.track(42, "unknown", "like")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "veiw"}, "Unknown kind 'veiw'. The kinds are view, "),
        ({"kind": "rating"}, "needs a value"),
        ({"kind": "rating", "value": float("nan")}, "value nan is not a finite number"),
        ({"kind": "rating", "value": 1e39}, "value 1e.39 is too large"),
        ({"amount": -1e39}, "amount -1e.39 is too large"),
        ({"item": None}, "A view needs an item"),
        ({"basket": "a\0"}, "basket contains"),
        ({"at": "yesterday"}, "at must be a datetime"),
        ({"who": [1]}, "A person is a request, a user, a customer .* not list"),
    ],
)
def test_a_programmers_mistake_raises(pot, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        recs.track(**{"who": "a", "item": pot} | arguments)


def test_nothing_that_a_visitor_types_raises(pot):
    for query in ("tea\0 \ud800 pot", "x" * 10_000, "  ", None):
        recs.track(visit(), None, "search", query=query)
    assert history("query") == ["tea pot", "x" * 255]


@pytest.mark.parametrize(
    "details",
    [
        {"user_agent": "Mozilla/5.0 (compatible; Googlebot/2.1)"},
        {"method": "head"},
        {"sec_purpose": "prefetch;prerender"},
        {"purpose": "prefetch"},
        {"sec_gpc": "1"},
    ],
)
def test_machines_and_those_who_object_are_dropped(pot, details):
    for who in (None, user("a")):
        assert not recs.track(visit(who, **details), pot, "view")
    assert not Visitor.objects.exists()


def test_a_browser_and_a_customers_own_app_are_not_bots(pot):
    firefox = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
    assert recs.track(visit(user_agent=firefox), pot, "view")
    assert recs.track(visit(user("a"), user_agent="okhttp/4.9"), pot, "like")


def test_reloads_count_once_in_half_an_hour(pot, monkeypatch):
    request, start = visit(), datetime(2024, 5, 1, 11, 59, tzinfo=UTC)
    stored = []
    for minutes in (0, 0.5, 2, 29, 32):
        at = start + timedelta(minutes=minutes)
        monkeypatch.setattr(tracking, "timezone", type("Clock", (), {"now": lambda at=at: at}))
        stored.append(recs.track(request, pot, "view"))
    assert stored == [True, False, False, False, True]


def test_we_start_no_session_and_write_to_none(pot):
    made_up, real = visit(session="x" * 32), visit()
    real.session.modified = False
    assert not recs.track(made_up, pot, "view")
    assert not recs.track(RequestFactory().get("/"), pot, "view")
    assert recs.track(real, pot, "view")
    assert [made_up.session.modified, real.session.modified] == [False, False]
    assert made_up.session.session_key is None
    assert real.session.session_key not in Visitor.objects.get().key


def consents(request):
    return {"yes": True, "no": False}[request.headers["Consent"]]


def test_the_sites_consent_check_fails_closed(pot, settings):
    settings.RECFRAMEWORK = {"CONSENT": f"{__name__}.consents"}
    answers = [recs.track(visit(consent=answer), pot, "view") for answer in ("yes", "no", "?")]
    assert answers == [True, False, False]
    assert person_digest(visit(user("a"), consent="no")) is None


def test_staff_can_switch_tracking_off(pot):
    Control.change(tracking=False)
    assert not recs.track(visit(), pot, "view")
    assert not Visitor.objects.exists()


def test_a_guests_purchase_counts_by_its_basket(pot):
    assert not recs.track(None, pot, "purchase")
    assert [recs.track(None, pot, "purchase", basket=7) for _ in range(2)] == [True, False]
    assert history("visitor", "basket") == [(None, "7")]


def test_a_failed_query_of_ours_leaves_the_sites_transaction_whole(pot, monkeypatch, caplog):
    monkeypatch.setattr(tracking, "_LOOKUP", "SELECT nothing FROM nowhere")
    with transaction.atomic():
        product("Before")
        assert not recs.track(user("a"), pot, "purchase")
        product("After")
    assert Product.objects.count() == 3
    assert "Failed while recording an interaction" in caplog.text
    assert Problem.objects.get().doing == "recording an interaction"


def test_a_known_visitors_view_takes_two_statements(pot, django_assert_num_queries):
    buyer = user("a")
    recs.track(buyer, pot, "like")
    with django_assert_num_queries(2 + 2):  # and a savepoint, as tests run in a transaction
        assert recs.track(buyer, pot, "view")


def test_history_joins_the_account_and_does_not_pass_on_after_logout(pot):
    request, buyer = visit(), user("a")
    recs.track(request, pot, "view")
    Click.objects.create(visitor=Visitor.objects.get(), item=Item.objects.get())
    [(before, at)] = history("pk", "at")
    login(request, buyer)
    [(after, *rest)] = history("pk", "at", "visitor__kind", "visitor__key")
    assert (after > before, rest) == (True, [at, "user", str(buyer.pk)])
    assert Click.objects.get().visitor == Visitor.objects.get()
    logout(request)
    request.session.create()
    recs.track(request, product("Cup"), "view")
    assert history("item__title", "visitor__kind") == [("Pot", "user"), ("Cup", "anonymous")]


def test_history_does_not_join_someone_who_opted_out(pot):
    request, buyer = visit(), user("a")
    recs.opt_out(buyer)
    recs.track(request, pot, "view")
    login(request, buyer)
    assert history() == []
