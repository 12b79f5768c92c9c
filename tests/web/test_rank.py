"""Ranking a site's own products through the manual's view, the tags and the API."""

import pytest
from asgiref.sync import async_to_sync
from django.template import engines

import recframework as recs
from tests.host.models import Product
from tests.web.conftest import examples, post, render

pytestmark = pytest.mark.django_db


def names(response):
    assert response.status_code == 200, response.text
    return [card["title"] for card in response.json()["results"]]


@pytest.fixture
def cyclist(goods, member):
    client = member()
    recs.track(client.user, goods.lock, "view")
    return client


def test_the_manuals_examples(goods, cyclist, rf, settings):
    request, products = rf.get("/"), Product.objects.all()
    request.user = cyclist.user
    expected = [result.title for result in recs.rank(products, request=request)]
    assert expected[0].startswith(("Bike", "Road Bike"))
    given = {"request": request, "products": products, "hits": list(products)}
    for code in examples("ranking.md", "python"):
        exec(code, given)
    assert [result.title for result in given["page"]] == expected
    assert sorted(result.title for result in given["results"]) == sorted(expected)
    assert async_to_sync(recs.arank)(products, request=request)[0].title == expected[0]

    html = render(*examples("ranking.md", "django"), request, products=products)
    assert sorted(expected, key=html.index) == expected
    options = {"extensions": ["recframework.widgets.jinja.Recommend"]}
    settings.TEMPLATES = [{"BACKEND": "django.template.backends.jinja2.Jinja2", "OPTIONS": options}]
    page = engines["jinja2"].from_string("{{ recommend_rank(products, n=1)[0].title }}")
    assert page.render({"products": products}, request) == expected[0]

    line, _, body = examples("ranking.md", "http")[0].partition("\n")
    assert cyclist.generic(*line.split(), body, "application/json").status_code == 200


def test_the_api_pages_through_what_the_caller_may_see(goods, cyclist):
    Product.objects.filter(pk=goods.tea.pk).update(in_stock=False)
    keys = [str(pk) for pk in Product.objects.values_list("pk", flat=True)]
    expected = [
        r.title for r in recs.rank(Product.objects.filter(in_stock=True), user=cyclist.user)
    ]
    body = {"items": [*keys, "nonsense", keys[0]]}
    assert names(response := post(cyclist, "rank", body)) == expected
    assert response["Cache-Control"] == "private, no-store"
    response = post(cyclist, "rank", body | {"n": 2, "offset": 1})
    assert (names(response), response.json()["count"]) == (expected[1:3], 9)
    assert names(post(cyclist, "rank", body | {"keep_order": 1}))[0] == "Blue Teapot"
    assert names(post(cyclist, "rank", {"items": []})) == []


def test_another_persons_order_needs_the_permission(goods, cyclist, member, client):
    body = {"items": [goods.teapot.pk, goods.bell.pk], "account": cyclist.user.pk}
    assert post(client, "rank", body).status_code == 403
    assert names(post(member("view_visitor", name="back end"), "rank", body))[0] == "Bike Bell"


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        ({}, 400, "items"),
        ({"items": ["1"] * 10_001}, 400, "items"),
        ({"items": ["1"], "keep_order": 2}, 400, "keep_order"),
        ({"items": ["1"], "sort": "price"}, 400, "sort"),
        ({"items": ["1"], "placement": "nowhere"}, 404, "placement"),
    ],
)
def test_a_bad_request_names_its_field(shop, client, body, status, field):
    response = post(client, "rank", body)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (status, field)
