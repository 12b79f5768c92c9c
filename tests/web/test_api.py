import json
import os
import subprocess
import sys
from base64 import b64encode
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

import recframework as recs
from recframework.api import callers
from recframework.ingest.sync import sync_all
from recframework.models import Attribute, Interaction, Item, Problem, Visitor
from tests.host import shop as host
from tests.host.models import Article, Product
from tests.web.conftest import examples, post

BOUGHT = "/recs/lists/others-also-bought/"


@pytest.fixture
def teapot(shop):
    product = shop.product("Blue Teapot", pk=1)
    sync_all()
    return product


def names(response):
    assert response.status_code == 200, response.text
    return [result["title"] for result in response.json()["results"]]


def refusal(response):
    return response.status_code, response.json()["errors"][0]["field"]


def test_lists_for_an_item_and_a_cart(goods, member):
    client = member()
    response = client.get(BOUGHT, {"item": goods.teapot.pk, "n": 1})
    documented = json.loads(*examples("api.md", "json"))
    documented["results"][0] |= {
        "key": str(goods.tea.pk),
        "pk": str(goods.tea.pk),
        "catalog": "host.product",
        "url": goods.tea.get_absolute_url(),
    }
    assert response.json() == documented
    assert "Vary" not in response
    for narrowed in ({"offset": 1}, {"exclude": goods.tea.pk}):
        assert names(client.get(BOUGHT, {"item": goods.teapot.pk, "n": 1, **narrowed})) == [
            "Blue Cup"
        ]
    cart = names(client.get("/recs/lists/cart/", {"item": [goods.teapot.pk, goods.bike.pk]}))
    assert {"Green Tea", "Bike Helmet"} <= set(cart)
    assert not {"Blue Teapot", "Road Bike"} & set(cart)


def test_a_hidden_product_is_answered_as_an_unknown_one(goods, member):
    client = member()
    Product.objects.filter(pk=goods.teapot.pk).update(in_stock=False)
    stored = Interaction.objects.count()
    answers = set()
    for key in (goods.teapot.pk, 10**9, "nonsense", 10**30):
        responses = [
            client.get(BOUGHT, {"item": key}),
            client.get("/recs/lists/cart/", {"item": [key, goods.bell.pk]}),
            post(client, "events", {"kind": "view", "item": str(key)}),
        ]
        assert names(responses[0])
        answers.add(tuple((r.status_code, r.content, *r.headers.items()) for r in responses))
    assert len(answers) == 1
    assert Interaction.objects.count() == stored


def test_a_caller_cannot_leave_the_scope_of_their_request(db, register, client):
    register(Product, host.Products, scope="tenant", scope_for=lambda self, request: "north")
    made = [host.product(f"{t} mug {n}", tenant=t) for t in ("north", "south") for n in "AB"]
    call_command("recs_build", verbosity=0)
    for query in ({}, {"scope": "south"}, {"item": made[-1].pk}):
        shown = names(client.get("/recs/lists/trending/", query))
        assert sorted(shown) == ["north mug A", "north mug B"]


def test_a_personal_list_is_only_for_its_owner_and_back_ends(goods, member, client):
    url = "/recs/lists/for-you/"
    owner, back_end = member(), member("view_visitor", name="back-end")
    fallback = names(client.get(url))
    post(owner, "events", {"kind": "view", "item": goods.teapot.pk})
    own = owner.get(url)
    assert names(own) != fallback
    assert own["Cache-Control"] == "private, no-store"
    assert refusal(client.get(url, {"account": owner.user.pk})) == (403, "account")
    assert refusal(owner.get(url, {"user": "someone"})) == (403, "user")

    recs.track(back_end.user, goods.teapot, "purchase")
    assert names(back_end.get(url, {"account": owner.user.pk})) == names(own)
    for unknown in ({"account": "x"}, {"account": 10**30}, {"customer": 1}):
        assert names(back_end.get(url, unknown)) == fallback
    assert refusal(back_end.get(url, {"user": owner.user.pk})) == (400, "user")
    recs.track("imported", goods.teapot, "view")
    assert names(back_end.get(url, {"user": owner.user.pk})) == fallback


def test_audiences_need_their_permission(goods, member, client):
    query = {"item": goods.red_teapot.pk, "m": 2}
    assert client.get("/recs/audience/", query).status_code == 403
    assert client.get("/recs/lists/audience/").status_code == 404
    marketer = member("view_audience")
    people = marketer.get("/recs/audience/", query).json()["results"]
    assert len(people) == 2
    assert [p["account"] for p in people] == [p.key for p in recs.audience(goods.red_teapot, 2)]
    assert refusal(marketer.get("/recs/audience/", {"item": "x"})) == (404, "item")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("nope/", (404, "placement")),
        ("cart/?n=101", (400, "n")),
        ("cart/?offset=-1", (400, "offset")),
        ("cart/?item=a%00", (400, "item.0")),
        ("cart/?item=1&catalog=auth.user", (400, "catalog")),
        ("cart/?" + "item=1&" * 201, (400, "item")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_question_names_its_field(shop, client, url, expected):
    assert refusal(client.get(f"/recs/lists/{url}")) == expected


def test_several_catalogues_need_a_name(shop, register, client):
    register(Article, recs.Catalog, visible=lambda self, queryset, request: queryset)
    assert refusal(client.get(BOUGHT, {"item": 1})) == (400, "catalog")
    assert client.get(BOUGHT, {"item": 1, "catalog": "host.article"}).status_code == 200


def test_the_documented_requests(teapot, member):
    client = member("add_interaction", "add_item", "change_item")
    for example in examples("api.md", "http") * 2:  # sent twice, stored once
        line, _, body = example.partition("\n")
        response = client.generic(*line.split(), body, "application/json")
        assert response.status_code in (200, 204), response.text
    assert response.json() == {"added": 0, "changed": 0, "unchanged": 1}
    assert sorted(Interaction.objects.values_list("kind", "visitor__kind", "amount")) == [
        ("purchase", "imported", 24.5),
        ("search", "user", None),
        ("view", "user", None),
    ]
    assert set(Attribute.objects.filter(item__key="SKU-1").values_list("value", "number")) == {
        ("24.5", 24.5),
        ("ceramic", None),
        ("tea", None),
    }


def test_a_visitor_is_followed_only_through_the_sites_own_session(teapot, client):
    view = {"kind": "view", "item": "1"}
    response = post(client, "events", view)
    assert (response.status_code, len(response.cookies)) == (204, 0)
    client.session.save()
    post(client, "events", view, headers={"Sec-GPC": "1"})
    assert not Interaction.objects.exists()
    post(client, "events", view)
    assert timezone.now() - Interaction.objects.get().at < timedelta(minutes=1)


@pytest.mark.parametrize(
    "more",
    [
        {"kind": "purchase"},
        {"user": "someone"},
        {"account": "1"},
        {"basket": "1"},
        {"timestamp": "2025-01-01T00:00:00Z"},
    ],
)
def test_a_visitor_reports_only_their_own_views_and_searches(teapot, member, more):
    view = {"kind": "view", "item": "1"}
    assert refusal(post(member(), "events", [view, view | more])) == (403, f"1.{next(iter(more))}")
    assert not Interaction.objects.exists()


def test_a_batch_with_a_bad_event_stores_nothing(teapot, member):
    client = member("add_interaction")
    good = {"kind": "purchase", "item": "1", "user": "c1"}
    for bad, field in [
        (good | {"item": "2"}, "item"),
        (good | {"kind": "steal"}, "kind"),
        (good | {"kind": "rating"}, "value"),
        (good | {"amount": "nan"}, "amount"),
        (good | {"timestamp": "2999-01-01T00:00:00Z"}, "timestamp"),
        (good | {"timestamp": "0001-01-01T00:00:00+14:00"}, "timestamp"),
        (good | {"usr": "c1"}, "usr"),
        (good | {"user": "c\x00"}, "user"),
        ({"kind": "purchase", "item": "1"}, "user"),
        ({"kind": "purchase", "item": "1", "account": "999999"}, "account"),
    ]:
        assert refusal(post(client, "events", [good, bad])) == (400, f"1.{field}")
    assert not Interaction.objects.exists()
    recs.opt_out("c2")
    assert post(client, "events", [good, good | {"user": "c2"}]).status_code == 204
    assert Interaction.objects.get().visitor == Visitor.objects.get(key="c1")


def test_item_upserts(db, register, member, client):
    item = {"item": "007", "title": "Mug", "description": "<p>Big</p>"}
    assert post(client, "items", item).status_code == 403
    editor = member("add_item", "change_item")
    for bad, field in [
        ({"url": "javascript:alert(1)"}, "url"),
        ({"image": "javascript:alert(1)"}, "image"),
        ({"attributes": {"size": {"a": 1}}}, "attributes.size"),
        ({"attributes": {"Price": "cheap"}}, "attributes.Price"),
    ]:
        assert refusal(post(editor, "items", [item, item | bad])) == (400, f"1.{field}")
    assert not Item.objects.exists()
    assert post(editor, "items", item).json()["added"] == 1
    assert post(editor, "items", item | {"available": False}).json()["changed"] == 1
    assert Item.objects.values_list("key", "description", "available").get() == (
        "007",
        "Big",
        False,
    )


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("[" * 100_000, 400),
        ('{"kind": ' + "[" * 1000 + "]" * 1000 + "}", 400),
        ('{"kind": "search", "query": "\\ud800"}', 400),
        ('{"kind": "rating", "value": NaN}', 400),
        ("null", 400),
        (json.dumps([{"kind": "search", "query": "tea"}] * 51), 400),
        (" " * 2_500_001, 413),
    ],
    ids=["deep", "deep field", "surrogate", "nan", "null", "long", "large"],
)
def test_a_bad_body_is_refused(db, client, body, status):
    response = post(client, "events", body)
    assert response.status_code == status
    assert response.json()["errors"][0]["message"]


def test_other_sites_cannot_post_for_a_visitor(teapot, member, settings):
    client = member("add_interaction", enforce_csrf_checks=True)
    view = {"kind": "view", "item": "1"}
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "http://testserver", "Sec-Fetch-Site": "cross-site"},
    ):
        assert post(client, "events", view, headers=headers).status_code == 403
    assert client.post("/recs/events/", view).status_code == 415
    assert "CSRF" in post(client, "events", view | {"user": "c1"}).text
    assert not Interaction.objects.exists()

    settings.CSRF_TRUSTED_ORIGINS = ["https://*.shop.example"]
    for origin in ("http://testserver", "https://www.shop.example"):
        assert post(client, "events", view, headers={"Origin": origin}).status_code == 204
    client.cookies["csrftoken"] = token = "a" * 32
    response = post(client, "events", view | {"user": "c1"}, headers={"X-CSRFToken": token})
    assert response.status_code == 204


def test_a_back_end_signs_in_as_the_setting_says(shop, client, settings):
    user = shop.user("robot", is_superuser=True)
    user.set_password("right")
    user.save()

    def upsert(password):
        header = "Basic " + b64encode(f"robot:{password}".encode()).decode()
        return post(client, "items", {"item": "1"}, headers={"Authorization": header}).status_code

    assert upsert("right") == 403
    classes = ["rest_framework.authentication.BasicAuthentication"]
    settings.RECFRAMEWORK = {"API_AUTHENTICATION": classes}
    assert (upsert("right"), upsert("wrong")) == (200, 401)


def test_the_rate_needs_no_cache_and_believes_only_known_proxies(
    member, client, settings, monkeypatch
):
    monkeypatch.setattr(callers, "time", type("Clock", (), {"time": lambda: 6000.0}))
    back_end = member("add_interaction")
    settings.CACHES = {"default": {"BACKEND": "no.such.Cache"}}
    settings.RECFRAMEWORK = {"API_RATE": 3}
    search = {"kind": "search", "query": "tea"}

    def send(who, forwarded, body=search):
        return post(who, "events", body, headers={"X-Forwarded-For": forwarded})

    # Through a proxy of the site's own, which nobody has declared.
    assert send(client, "192.0.2.1", [search] * 3).status_code == 204
    refused = send(client, "198.51.100.9, 192.0.2.1", [search] * 28)
    assert (refused.status_code, refused["Retry-After"]) == (429, "60")
    assert send(client, "192.0.2.2").status_code == 204
    assert send(back_end, "192.0.2.1").status_code == 204
    # Through one that hides them: each session has its own rate, and staff are told.
    assert [send(client, "", [search] * 2).status_code for _ in range(2)] == [204, 429]
    assert send(member(name="shopper"), "", [search] * 3).status_code == 204
    assert "X-Forwarded-For" in Problem.objects.get().message

    settings.RECFRAMEWORK = {"API_RATE": 1, "PROXIES": 1}
    for first, second in [
        ("192.0.2.9, 192.0.2.3", "192.0.2.8, 192.0.2.3:4000"),
        ("2001:db8::1", "2001:db8::2"),
    ]:
        assert [send(client, hops).status_code for hops in (first, second)] == [204, 429]


def test_a_site_closed_to_strangers_stays_closed(db, client, settings):
    closed = "django.contrib.auth.middleware.LoginRequiredMiddleware"
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, closed]
    assert client.get("/recs/lists/trending/").status_code == 302


ODD_SITE = """
import sys, django
from django.conf import settings
settings.configure(
    SECRET_KEY="tests", ALLOWED_HOSTS=["*"], ROOT_URLCONF="recframework.urls",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=[
        "django.contrib.auth", "django.contrib.contenttypes", "rest_framework", "recframework"
    ],
    REST_FRAMEWORK={
        "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"],
        "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.BasicAuthentication"],
        "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.NamespaceVersioning",
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.StaticHTMLRenderer"],
        "DEFAULT_PARSER_CLASSES": [], "ALLOWED_VERSIONS": ["v9"], "UNAUTHENTICATED_USER": None,
        "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.AnonRateThrottle"],
        "DEFAULT_THROTTLE_RATES": {"anon": "0/day"}, "NON_FIELD_ERRORS_KEY": "all",
        "EXCEPTION_HANDLER": "no.such.handler",
    },
)
django.setup()
import recframework.urls
assert not {"rest_framework.views", "scipy", "pydantic"} & set(sys.modules)
import recframework.api.reading, recframework.api.writing
assert not {"scipy", "sklearn", "recframework.sdk"} & set(sys.modules)
from django.core.management import call_command
from django.test import Client
call_command("migrate", verbosity=0)
client = Client()
assert client.get("/lists/for-you/?format=xml").json()["results"] == []
assert client.get("/audience/?item=1").status_code == 403
assert client.post("/events/", "1", "application/json").json()["errors"][0]["field"] is None
assert client.post("/counts/", {"seen": ["x"]}, "application/json").status_code == 204
assert client.get("/openapi.json").json()["servers"] == [{"url": "/"}]
assert "drf_spectacular" not in sys.modules
"""


def test_a_bare_site_with_its_own_drf_settings():
    environment = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
    done = subprocess.run(
        [sys.executable, "-c", ODD_SITE], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "given", ["2024-05-01T12:00Z", "2024-05-01T14:00+02:00", "2024-05-01T21:00"]
)
def test_a_time_is_converted_on_a_site_without_time_zones(shop, member, settings, given):
    settings.USE_TZ, settings.TIME_ZONE = False, "Asia/Tokyo"
    event = {"kind": "like", "item": shop.product("Pot").pk, "user": "ann", "timestamp": given}
    assert post(member("add_interaction"), "events", event).status_code == 204
    assert recs.export_person("ann")["interactions"][0]["at"] == "2024-05-01T21:00:00"
