"""Events and items over HTTP."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

import recframework as recs
from recframework.models import Attribute, Interaction, Item, Visitor
from tests.web.conftest import examples, post, refusal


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
