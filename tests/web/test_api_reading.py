"""Lists and audiences over HTTP."""

import json

import pytest
from django.core.management import call_command

import recframework as recs
from recframework.models import Interaction
from tests.host import shop as host
from tests.host.models import Article, Product
from tests.web.conftest import examples, names, post, refusal

BOUGHT = "/recs/lists/others-also-bought/"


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
