"""Apps and headless shops."""

import subprocess
import sys
from importlib import import_module

import httpx
import pytest
from django.contrib.auth.models import User
from django.test import Client
from rest_framework.authentication import BaseAuthentication

import recframework as recs
from recframework.api.reading import SCHEMA
from recframework.hosts import registry
from recframework.ingest.sync import sync_all
from recframework.models import Facet, Interaction, Item, Visitor
from recframework.sales.report import totals
from tests.host import shop as host
from tests.host.models import Category, Product
from tests.shops import build, did, happen, only, stock
from tests.web.conftest import examples, names, post, refusal
from tests.web.test_sales import ALWAYS

SIMILAR = "/recs/lists/similar-items/"


class ByKey(BaseAuthentication):
    def authenticate(self, request):
        if name := request.headers.get("X-Key"):
            return User.objects.get(username=name), None
        return None


@pytest.fixture
def app(settings):
    settings.RECFRAMEWORK = {"API_AUTHENTICATION": [f"{__name__}.ByKey"]}

    def install(agent="okhttp/4.12.0", **headers):
        token = Client().post("/recs/visitors/").json()["visitor"]
        return Client(headers={"User-Agent": agent, "Recs-Visitor": token, **headers})

    return install


@pytest.mark.slow
def test_a_generated_client_makes_a_whole_visit(
    goods, shop, app, application, tmp_path, monkeypatch
):
    options = ["--path", SCHEMA, "--output-path", tmp_path / "shop_api", "--meta", "none"]
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    command = [sys.executable, "-m", "openapi_python_client", "generate", "--fail-on-warning"]
    subprocess.run([*command, *options, "--config", tmp_path / "config.json"], check=True)
    monkeypatch.syspath_prepend(tmp_path)
    api, models = import_module("shop_api"), import_module("shop_api.models")
    transport = {"transport": httpx.WSGITransport(application)}
    client = api.Client(
        "http://testserver/recs", headers={"User-Agent": "Dart/3.4 (dart:io)"}, httpx_args=transport
    )

    def call(operation, *arguments, **options):
        done = import_module(f"shop_api.api.{operation}").sync_detailed(
            *arguments, client=client, **options
        )
        assert done.status_code < 300, done.content
        return done.parsed

    client = client.with_headers({"Recs-Visitor": call("visitors.create_visitor").visitor})
    teapot = str(goods.teapot.pk)
    call("events.post_events", body=models.EventRequest(kind="view", item=teapot))
    [card] = call("lists.get_list", "others-also-bought", item=[teapot], n=1, tokens=True).results
    call("counts.post_counts", body=models.CountsRequest(clicked=[card.token]))
    call("events.post_events", body=[models.EventRequest(kind="cart", item=card.key)])
    ranked = call(
        "rank.rank_items", body=models.RankRequest(items=[str(goods.pump.pk), str(goods.cup.pk)])
    )
    assert [card.title, ranked.results[0].title] == ["Green Tea", "Blue Cup"]
    ann, client = shop.user("ann"), client.with_headers({"X-Key": "ann"})
    assert call("lists.get_list", "recently-viewed").results[0].key == teapot
    shop.order(ann, goods.tea)
    sync_all()
    assert [event["kind"] for event in recs.export_person(ann)["interactions"]] == [
        "view",
        "cart",
        "purchase",
    ]
    assert totals(*ALWAYS)[0].revenue == 10


def test_a_visitor_token_is_bounded_like_a_browser(goods, app, settings):
    view, known = {"kind": "view", "item": str(goods.tea.pk)}, Visitor.objects.count()
    first, second = app(), app(Origin="https://app.example")
    assert Visitor.objects.count() == known
    for client in (first, second, app("Googlebot/2.1"), app(**{"Sec-GPC": "1"})):
        assert post(client, "events", view).status_code == 204
    [one, other] = Visitor.objects.filter(kind="anonymous")
    assert one.handle == other.handle is not None
    assert refusal(post(first, "events", view, headers={"Recs-Visitor": "x"})) == (
        400,
        "Recs-Visitor",
    )
    second.cookies["sessionid"] = "theirs"
    assert post(second, "events", view).status_code == 403


def test_only_trusted_origins_may_read_answers(db, client, settings):
    exec(examples("apps.md", "python")[0], example := {})
    settings.CSRF_TRUSTED_ORIGINS = [origin] = example["CSRF_TRUSTED_ORIGINS"]
    asked = client.options("/recs/events/", headers={"Origin": origin})
    assert asked["Access-Control-Allow-Origin"] == origin
    assert "Recs-Visitor" in asked["Access-Control-Allow-Headers"]
    assert "Access-Control-Allow-Credentials" not in asked
    other = client.options("/recs/events/", headers={"Origin": "https://other.example"})
    assert "Access-Control-Allow-Origin" not in other


def test_the_manuals_visit(goods, app):
    client = app()
    for example in examples("apps.md", "http"):
        line, _, body = example.replace("KEY", str(goods.tea.pk)).partition("\n")
        body = body.partition("\n\n")[2]
        assert client.generic(*line.split(), body, "application/json").status_code < 300


def test_a_shopper_reports_their_own_wishes_but_not_purchases(goods, app):
    client, kinds = app(), ["cart", "wishlist", "like", "dislike"]
    post(client, "events", [{"kind": kind, "item": str(goods.tea.pk)} for kind in kinds])
    own = Interaction.objects.filter(visitor__kind="anonymous").order_by("pk")
    assert list(own.values_list("kind", flat=True)) == kinds
    assert "Green Tea" not in names(client.get("/recs/lists/for-you/"))
    assert refusal(post(client, "events", {"kind": "purchase", "item": "1"})) == (403, "kind")


def test_filters_use_public_attributes_only(goods, client):
    Category.objects.create(name="Cycling").product_set.set([goods.bike, goods.lock, goods.bell])
    Category.objects.create(name="Tea").product_set.set([goods.tea])
    Product.objects.filter(pk=goods.bike.pk).update(price=500)
    sync_all()

    def within(*filters):
        return client.get("/recs/lists/trending/", {"filter": filters})

    assert set(names(within("categories:cycling"))) == {"Road Bike", "Bike Lock", "Bike Bell"}
    cheap = within("Categories:Cycling", "categories:tea", "price:<20")
    assert set(names(cheap)) == {"Bike Lock", "Bike Bell", "Green Tea"}
    assert names(within("categories:none")) == names(within("price:>10", "price:<20")) == []
    assert refusal(within("price:cheap")) == refusal(within("categories:>3")) == (400, "filter")
    Facet.objects.create(name="price", private=True)
    assert within("price:<20").text == within("prize:<20").text.replace("prize", "price")
    assert refusal(within("cycling")) == (400, "filter")
    assert refusal(client.get(SIMILAR, {"category": "Tea"})) == (400, "category")


def test_a_stable_key_names_a_product_in_every_request(db, register, member):
    registry.catalogs.clear()
    register(Product, host.Products, key="sku", attributes=[])
    pot = host.product("Blue Teapot", sku="POT")
    red = host.product("Red Teapot", sku="RED")
    host.product("Road Bike", sku=pot.pk)  # which is also the teapot's primary key
    host.product("City Bike", sku="CITY")
    only("similar-items", "audience")
    build()
    client = member("add_interaction", "view_audience")
    for key in ("POT", f"pk:{pot.pk}"):
        [card] = client.get(SIMILAR, {"item": key}).json()["results"]
        assert (card["key"], card["pk"]) == ("RED", str(red.pk))
        assert [result.key for result in recs.recommend("similar-items", item=key)] == ["RED"]
    assert names(client.get(SIMILAR, {"item": pot.pk})) == ["City Bike"]
    assert names(client.get(SIMILAR, {"item": red.pk})) == ["Blue Teapot"]
    assert "Red Teapot" not in names(client.get(SIMILAR, {"item": "POT", "exclude": "RED"}))
    ranked = post(client, "rank", {"items": ["RED", str(red.pk)], "placement": "similar-items"})
    assert (names(ranked), ranked.json()["count"]) == (["Red Teapot"], 1)
    post(client, "events", {"kind": "like", "item": "POT"})
    post(client, "events", {"kind": "purchase", "item": "POT", "account": client.user.pk})
    assert list(Interaction.objects.values_list("item__key", flat=True)) == ["POT", "POT"]
    assert client.get("/recs/audience/", {"item": "RED"}).status_code == 200


def test_a_sold_out_product_has_alternatives_and_a_secret_one_has_none(goods, client, register):
    registry.catalogs.clear()
    code = examples("apps.md", "python")[1].replace('"shop.', '"host.')
    exec(code.replace("published=True", 'tenant=""'), {"recs": recs})
    Product.objects.filter(pk=goods.teapot.pk).update(in_stock=False)
    expected = [result.title for result in recs.recommend("similar-items", item=goods.teapot)]
    assert names(client.get(SIMILAR, {"item": goods.teapot.pk})) == expected
    Product.objects.filter(pk=goods.teapot.pk).update(tenant="unpublished")
    assert (
        client.get(SIMILAR, {"item": goods.teapot.pk}).text == client.get(SIMILAR, {"item": 0}).text
    )


def test_an_imported_item_that_has_sold_is_no_secret(db, client):
    titles = {"sold": "Blue Teapot", "draft": "Gold Teapot", "red": "Red Teapot"}
    titles |= {"bike": "Bike", "tent": "Tent"}
    hidden = ("sold", "draft")
    stock({key: {"title": title, "available": key not in hidden} for key, title in titles.items()})
    happen(did("ann", "sold bike"))
    only("similar-items")
    build()
    assert names(client.get(SIMILAR, {"item": "sold"})) == ["Red Teapot"]
    assert client.get(SIMILAR, {"item": "draft"}).text == client.get(SIMILAR, {"item": "x"}).text


@pytest.mark.parametrize("key", ["sku", None])
def test_every_result_s_key_leads_back_to_its_product(db, client, register, key):
    registry.catalogs.clear()
    register(Product, host.Products, key=key, attributes=[])
    skus = {"Blue Teapot": "POT", "Red Teapot": "POT", "Green Teapot": "", "Black Teapot": "1"}
    products = [host.product(name, sku=sku) for name, sku in skus.items()]
    host.product("Road Bike", sku="BIKE")
    only("similar-items")
    build()
    stored = dict(Item.objects.values_list("title", "key"))
    for product in products:
        results = recs.recommend("similar-items", item=product)
        assert {r.title: r.key for r in results} == {
            name: stored[name] for name in skus if name != product.name
        }
        own = stored[product.name]
        assert [r.key for r in recs.recommend("similar-items", item=own)] == [
            r.key for r in results
        ]
        assert names(client.get(SIMILAR, {"item": own})) == [r.title for r in results]
