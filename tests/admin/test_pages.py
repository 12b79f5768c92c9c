"""Preview is what the shop shows, and a rule's status is what it does."""

import re
from datetime import timedelta
from urllib.parse import unquote

import pytest
from django.utils import timezone

import recframework as recs
from recframework.models import Control, Interaction, Placement, Rule, Visitor
from tests.admin.conftest import build, item, text
from tests.host.models import Brand, Product
from tests.hosts.helpers import visit
from tests.web.conftest import render, titles

PAGE = '{% recommend "similar-items" item=it %}|{% recommend "others-also-bought" item=it %}'


def place(name, **changes):
    Placement.objects.filter(name=name).update(**changes)
    Control.change()
    return Placement.objects.get(name=name)


def previewed(boss, placement, product, **more):
    return boss.get("preview/", placement=placement.pk, items=item(product).pk, **more)


def in_preview(boss, placement, product):
    [column] = previewed(boss, placement, product).context["columns"]
    return [result.title for result, *_ in column["results"]]


@pytest.mark.slow
def test_widgets_do_not_repeat_each_other_and_pins_survive(boss, goods):
    similar = place("similar-items", length=2)
    bought = place("others-also-bought", length=4, after=["similar-items"])
    for product in vars(goods).values():
        above, below = map(titles, render(PAGE, visit(), it=product).split("|"))
        assert not set(above) & set(below)
        assert [above, below] == [in_preview(boss, each, product) for each in (similar, bought)]
        assert below == [r.title for r in recs.recommend("others-also-bought", item=product)]
    twin = item(Product.objects.get(name=in_preview(boss, similar, goods.teapot)[0]))
    why = text(previewed(boss, bought, goods.teapot, missing=twin.pk))
    assert "“similar-items” shows it, higher on the page" in why
    Rule.objects.create(name="Twin", action="pin", placement=bought, target=twin)
    above, below = map(titles, render(PAGE, visit(), it=goods.teapot).split("|"))
    assert (below[0], twin.title in above) == (twin.title, False)
    assert [above, below] == [in_preview(boss, each, goods.teapot) for each in (similar, bought)]


def test_what_was_dismissed_does_not_return_in_the_list_below(goods):
    place("for-you", length=2)
    place("trending", after=["for-you"])
    recs.track(request := visit(), goods.bike, "dislike")
    above, below = (recs.recommend(name, request=request) for name in ("for-you", "trending"))
    assert below
    assert not {goods.bike, *(r.object for r in above)} & {r.object for r in below}


def test_only_staff_see_a_page_explained_and_no_cache_keeps_it(boss, goods, rf, shop):
    Rule.objects.create(name="<Bell>", action="pin", target=item(goods.bell))

    def notes(user, source=PAGE):
        request = rf.get("/?recs-explain")
        request.user = user
        found = re.findall(r'data-recs="\?(.*?)"', render(source, request, it=goods.teapot))
        assert not request._cache_update_cache
        return list(map(unquote, found))

    assert "similar-items: pinned\nPicked by the shop\nRule: <Bell>" in notes(boss.user)
    assert not notes(shop.user("shopper"))
    assert not notes(boss.user, "{% load cache %}{% cache 0 page %}" + PAGE + "{% endcache %}")


def test_the_limit_is_blamed_only_where_the_list_has_reached_it(boss, goods):
    for name, products in (("Tea", "red_teapot tea cup"), ("Bike", "bike helmet pump lock bell")):
        own = [vars(goods)[key].pk for key in products.split()]
        Product.objects.filter(pk__in=own).update(brand=Brand.objects.create(name=name))
    build()
    bought = place("others-also-bought", length=2, cap_attribute="brand", cap=1)
    assert in_preview(boss, bought, goods.teapot)[0] == "Green Tea"
    bought = place("others-also-bought", length=1)

    def why(product):
        return text(previewed(boss, bought, goods.teapot, missing=item(product).pk))

    assert "its limit of products with that brand" in why(goods.cup)
    assert "its limit" not in why(goods.bell)
    assert "its limit" not in why(goods.lock)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ({"action": "block", "attribute": "brand", "value": "Gone"}, "No product has the brand"),
        ({"action": "pin", "target": "glass_teapot"}, "is no longer in the shop"),
        ({"action": "pin", "target": "bell"}, "The rule “No bell” leaves it out"),
        ({"action": "pin", "target": "tea", "position": 50}, "It pins at place 50, but"),
        ({"action": "pin", "target": "tea", "item": "tea"}, "It is the product on the page"),
    ],
)
def test_a_rule_that_does_nothing_says_so(boss, goods, rule, why):
    named = {name: item(vars(goods)[rule[name]]) for name in rule.keys() & {"target", "item"}}
    Rule.objects.create(name="No bell", action="block", target=item(goods.bell))
    goods.glass_teapot.delete()
    build()
    assert "All is well" in boss.read("overview/")
    idle = Rule.objects.create(name="Idle", **rule | named)
    cart = Placement.objects.get(name="cart").pk
    for page in ("overview/", "rule/", f"rule/{idle.pk}/change/", f"placement/{cart}/change/"):
        assert why in boss.read(page), page
    assert boss.read("rule/").count("In force") == 1


def test_other_rules_that_miss_their_purpose_say_so(boss, goods):
    bell, tea = item(goods.bell), item(goods.tea)
    off = place("others-also-viewed", filled_by="nothing")
    for name, rule in {
        "block": {"action": "block", "target": bell},
        "boost": {"action": "boost", "target": bell},
        "weak": {"action": "boost", "target": tea, "strength": 1},
        "pin": {"action": "pin", "target": tea},
        "again": {"action": "pin", "target": tea, "position": 2},
        "off": {"action": "pin", "target": tea, "placement": off},
        "only": {"action": "only", "attribute": "brand", "value": "Gone"},
    }.items():
        Rule.objects.create(name=name, **rule)
    assert boss.read("rule/").count("In force") == 2
    for said in (
        "“boost” does nothing. All its products are blocked",
        "“weak” does nothing. A strength of 1",
        "“again” does nothing. The rule “pin” pins it already",
        "“off” does nothing. No page shows",
        "“only” leaves out everything",
    ):
        assert said in boss.read("overview/")


def test_a_blocked_pin_below_takes_nothing_from_the_list_above(goods):
    twin = recs.recommend("similar-items", item=goods.teapot)[0].object
    below = place("others-also-bought", after=["similar-items"])
    for action in ("pin", "block"):
        Rule.objects.create(name=action, action=action, placement=below, target=item(twin))
    assert recs.recommend("similar-items", item=goods.teapot)[0].object == twin


def test_a_placement_comes_after_all_that_is_above_it(boss, goods):
    similar = place("similar-items", length=2)
    place("others-also-bought", length=1, after=["similar-items"])
    place("trending", after=["others-also-bought"])
    above, below = (recs.recommend(n, item=goods.teapot) for n in ("similar-items", "trending"))
    assert above
    assert below
    assert not {r.key for r in above} & {r.key for r in below}
    asked = boss.read(f"placement/{similar.pk}/delete/")
    assert "“others-also-bought” will no longer come after it" in asked


def test_a_rules_dates_need_no_times(boss, goods):
    today = timezone.localdate()
    dates = {"starts_at_0": today, "ends_at_0": today}
    shown = text(boss.save("rule/add/", name="r", action="pin", target=item(goods.tea).pk, **dates))
    rule = Rule.objects.get()
    assert rule.ends_at - rule.starts_at == timedelta(days=1, seconds=-1)
    assert "midnight" in shown
    assert "11:59 p.m. In force" in shown


def test_products_are_found_by_key_brand_and_without_accents(boss, shop):
    pot = shop.product("Cafetière", brand=Brand.objects.create(name="Bodüm"))
    build()
    picker = {"app_label": "recframework", "model_name": "rule", "field_name": "target"}
    for term in ("cafetiere", "CAFETIÈRE", "bodum", str(pot.pk)):
        assert f"Cafetière {pot.pk} Bodüm" in boss.read("item/", q=term)
        found = boss.client.get("/admin/autocomplete/", picker | {"term": term}).json()["results"]
        assert f"Cafetière (Bodüm, {pot.pk})" in [each["text"] for each in found]


def test_a_history_is_in_time_order_and_can_be_searched_and_stopped(boss, goods, shop):
    recs.track(ann := shop.user("ann"), goods.tea, "like")
    recs.track(ann, goods.bike, "view", at=timezone.now() - timedelta(days=9))
    person = Visitor.objects.get(key=ann.pk)
    page = boss.get(f"visitor/{person.pk}/change/")
    assert re.search("like Green Tea .* view Road Bike", text(page))
    assert re.search("ann like Green Tea .* ann view Road", boss.read("interaction/", q="ann"))
    found = boss.get("interaction/", q="green", kind="like").context["cl"].result_list
    assert list(found) == [Interaction.objects.get(kind="like")]
    page = boss.press(page, "Opt them out")
    assert Visitor.objects.get(pk=person.pk).opted_out
    boss.press(page, "Allow profiling again")
    assert not Visitor.objects.get(pk=person.pk).opted_out
