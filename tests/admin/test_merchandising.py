"""Placements, rules, the preview and "why not"."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

import recframework as recs
from recframework.models import Control, Placement, Rule, Run, Strategy, Visitor
from tests.admin.conftest import errors, item, text
from tests.host.models import Product
from tests.shops import edit


def pk(model, name):
    return model.objects.get(name=name).pk


def shown(placement, product):
    return [result.title for result in recs.recommend(placement, item=product)]


def previewed(response, column=0):
    return [row[0].title for row in response.context["columns"][column]["results"]]


def test_a_placement_changes_on_the_next_request_but_keeps_its_name(boss, goods):
    edit("cart", top_up=True)
    assert len(shown("cart", goods.teapot)) > 3
    path = f"placement/{pk(Placement, 'cart')}/change/"
    no_filler = {"fallbacks-0-DELETE": "on"}
    response = boss.save(path, name="renamed", goal="popular", heading="And", **no_filler)
    assert "A build is needed" not in text(response)
    assert shown("cart", goods.teapot) == ["Green Tea", "Blue Cup"]
    assert recs.recommend("cart", item=goods.teapot).heading == "And"
    assert "“ease” has no lists" in text(boss.save(path, strategy=pk(Strategy, "ease")))


def test_a_strategy_that_could_never_fill_a_placement_is_refused(boss):
    path = f"placement/{pk(Placement, 'trending')}/change/"
    assert "strategy" in errors(boss.save(path, strategy=pk(Strategy, "content")))
    fallback = {"fallbacks-0-strategy": pk(Strategy, "for-you")}
    assert "cannot make lists" in text(boss.save(path, **fallback))


def test_a_pin_shows_at_once_but_never_a_hidden_product(boss, goods):
    pin = {"name": "Bell", "action": "pin", "target": item(goods.bell).pk, "position": 2}
    boss.save("rule/add/", **pin, value="left over", strength="")
    assert Rule.objects.get().value == ""
    assert shown("cart", goods.teapot)[:3] == ["Green Tea", "Bike Bell", "Blue Cup"]
    Product.objects.filter(pk=goods.bell.pk).update(in_stock=False)
    assert "The shop hides it" in text(boss.save(f"rule/{pk(Rule, 'Bell')}/change/"))
    assert "Bike Bell" not in shown("cart", goods.teapot)


def test_a_rule_that_would_do_nothing_is_questioned(boss, goods):
    item(goods.tea).attributes.create(name="colour", value="Green")
    rule = {"name": "r", "action": "range", "attribute": "colour", "highest": 200}
    assert "is not a number" in errors(boss.save("rule/add/", **rule))["attribute"][0]
    assert "attribute" in errors(boss.save("rule/add/", **rule | {"attribute": "color"}))
    rule |= {"action": "block"}
    assert "No product has" not in text(boss.save("rule/add/", **rule, value="green "))
    assert "No product has" in text(boss.save("rule/add/", **rule | {"name": "s"}, value="Gren"))
    Rule.objects.filter(name="s").update(starts_at=timezone.now() + timedelta(1))
    assert re.search("Block colour = Gren All All .* - Not started", boss.read("rule/"))


def test_whoever_writes_rules_can_pick_products(goods, staff):
    query = {"app_label": "recframework", "model_name": "rule", "field_name": "target"}
    writer = staff("add_rule").client
    found = writer.get("/admin/autocomplete/", query | {"term": "teapot red"}).json()["results"]
    assert [result["text"] for result in found] == [f"Red Teapot ({goods.red_teapot.pk})"]
    assert staff(name="other").client.get("/admin/autocomplete/", query).status_code == 403


def test_the_preview_is_what_shoppers_see(boss, goods):
    Rule.objects.create(name="Cups first", action="boost", target=item(goods.cup))
    cart = [goods.teapot, goods.bike]
    response = boss.get("preview/", placement=pk(Placement, "cart"), items=item(cart[0]).pk)
    assert previewed(response) == shown("cart", goods.teapot)
    assert "2 shoppers have both Cups first" in text(response)
    response = boss.get(
        "preview/", placement=pk(Placement, "cart"), items=[item(p).pk for p in cart]
    )
    assert previewed(response) == [r.title for r in recs.recommend("cart", items=cart)]
    person = Visitor.objects.first()
    response = boss.get("preview/", placement=pk(Placement, "for-you"), person=person.pk)
    assert previewed(response) == [r.title for r in recs.recommend("for-you", user=person)]
    response = boss.get("preview/", placement=pk(Placement, "for-you"), items=item(goods.cup).pk)
    assert "This placement follows the person" in text(response)


def test_a_trial_leaves_the_shop_alone_until_it_is_used(boss, goods):
    before, published = shown("cart", goods.teapot), Control.get().published_id
    query = {"placement": pk(Placement, "cart"), "items": item(goods.teapot).pk}
    query["other"] = pk(Strategy, "content")
    response = boss.press(boss.get("preview/", **query), "Run a trial")
    assert previewed(response, 0) == before == shown("cart", goods.teapot)
    assert {"Red Teapot", "Glass Teapot"} < set(previewed(response, 1)[:3])
    assert Control.get().published_id == published
    assert Run.objects.first().kind == "trial"

    assert "A build is needed" in text(boss.press(response, "Use in this placement"))
    assert Placement.objects.get(name="cart").strategy.name == "content"
    Strategy.objects.filter(name="content").update(params={"half_life": 3})
    assert "Run a trial" in boss.read("preview/", **query)


@pytest.fixture
def why_not(boss, goods):
    def ask(product, placement="cart", **query):
        query = query or {"items": item(goods.teapot).pk}
        query |= {"placement": pk(Placement, placement), "missing": item(product).pk}
        return boss.get("preview/", **query).context["columns"][0]["notices"][-1].text

    return ask


def test_why_not_names_the_step(why_not, goods):
    cart = Placement.objects.filter(name="cart")
    assert "shown, in place 1" in why_not(goods.tea)
    assert "product on the page" in why_not(goods.teapot)
    edit("cart", length=1, top_up=True)
    assert "comes in place 2, and the list has 1" in why_not(goods.cup)
    assert "Only a fallback has it" in why_not(goods.bike)
    Rule.objects.create(name="Less tea", action="bury", target=item(goods.tea))
    assert "Rules that moved it: Less tea" in why_not(goods.tea)

    cart.get().fallbacks.all().delete()
    assert "0 shoppers have both. A pair is shown only once 2 have" in why_not(goods.bike)
    by_content = {"items": item(goods.teapot).pk, "strategy": pk(Strategy, "similar")}
    assert "Other products scored higher" in why_not(goods.bike, **by_content)
    Rule.objects.create(name="No bikes", action="block", target=item(goods.bike))
    assert "“No bikes” leaves it out" in why_not(goods.bike)
    Product.objects.filter(pk=goods.bell.pk).update(in_stock=False)
    assert "The shop hides it" in why_not(goods.bell)
    cart.update(length=8, cap_attribute="price", cap=1)
    assert "limit of products with that price" in why_not(goods.tea)


def test_why_not_for_a_person(why_not, goods):
    person = item(goods.tea).interactions.first().visitor
    recs.track(person, goods.bell, "dislike")
    assert "bought or rated" in why_not(goods.tea, "for-you", person=person.pk)
    assert "dismissed or returned" in why_not(goods.bell, "for-you", person=person.pk)
