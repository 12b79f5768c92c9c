"""What shoppers see of a registered shop, after real builds."""

import re
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.contrib.auth import login, logout
from django.contrib.auth.models import Group
from django.core.management import CommandError, call_command
from django.utils import timezone

import recframework as recs
from recframework.hosts.registry import catalogs
from recframework.models import Control, Interaction, Item, Recommendation, Rule, Visitor
from tests.host.models import Article, Brand, Course, Order, Product, Review
from tests.host.shop import Products, Purchases, customer, order, product, user
from tests.hosts.helpers import Everything, did, history, titles, visit
from tests.manual import examples
from tests.shops import edit

pytestmark = pytest.mark.django_db
RANGES = {
    "tea": ["Teapot", "Teacup", "Strainer", "Caddy", "Cosy", "Kettle"],
    "bike": ["Helmet", "Pump", "Saddle", "Bell", "Pannier", "Lock"],
}
TEA, BIKE = map(set, RANGES.values())
WORDS = {"tea": "For brewing loose tea at home", "bike": "For riding a bicycle to work"}


def build():
    call_command("recs_build", verbosity=0)


def fill():
    """Two ranges, each with its own customers. Tea sells better."""
    goods, people, lately = {}, {}, timezone.now() - timedelta(days=2)
    for group, names in RANGES.items():
        brand = Brand.objects.create(name=f"{group} works")
        details = {"description": WORDS[group], "brand": brand, "tenant": group}
        goods |= {n: product(n, sku=n, supplier=f"secret{group}", **details) for n in names}
        for number in range(6 if group == "tea" else 3):
            buyer = people[f"{group}{number}"] = user(f"{group}{number}")
            order(
                buyer,
                goods[names[0]],
                goods[names[1]],
                goods[names[2 + number % 2]],
                placed_at=lately,
            )
    return SimpleNamespace(**goods, **people)


@pytest.fixture
def built(shop):
    filled = fill()
    build()
    return filled


def test_hidden_products_go_at_once_and_lists_refill(built, monkeypatch):
    Rule.objects.create(name="pin", action="pin", target=Item.objects.get(title="Kettle"))
    for name in ("similar-items", "cart"):
        edit(name, top_up=True)
    asks = [
        {"placement": "others-also-bought", "item": built.Teapot},
        {"placement": "similar-items", "item": built.Teapot},
        {"placement": "cart", "items": [built.Teapot, built.Caddy]},
        {"placement": "for-you", "user": built.tea0},
        {"placement": "trending"},
    ]
    assert titles(recs.recommend(**asks[0], n=2)) == ["Kettle", "Teacup"]
    Product.objects.filter(name__in=["Teacup", "Kettle", "Teapot"]).update(in_stock=False)
    built.Strainer.delete()
    for ask in asks:
        results = recs.recommend(**ask, n=3)
        assert len(results) == 3
        shown = " ".join(f"{result.title} {result.reason}" for result in results)
        assert not re.search("teacup|kettle|teapot|strainer", shown, re.IGNORECASE)

    monkeypatch.setattr(catalogs["host.product"], "visible", lambda queryset, request: 1 / 0)
    assert [list(recs.recommend(**ask)) for ask in asks] == [[]] * len(asks)


def test_visible_sees_the_request_and_fails_closed(register, caplog):
    def members_only(self, queryset, request):
        return queryset if request and request.user.is_staff else queryset.exclude(tenant="tea")

    register("host.Product", Products, visible=members_only, private=["supplier"])
    register("host.Course", recs.Catalog)
    register("host.OrderLine", Purchases)
    shop = fill()
    build()
    staff, public = visit(user("staff", is_staff=True)), visit()
    for request, allowed in ((staff, TEA), (public, BIKE), (None, BIKE), (staff, TEA)):
        results = recs.recommend("similar-items", item=shop.Teapot, request=request, n=3)
        assert len(results) == 3
        assert set(titles(results)) <= allowed
        assert "secret" not in " ".join(result.reason for result in results)
    course = Course.objects.create(pk="a", name="Teapot course")
    build()
    assert course not in [
        result.object for result in recs.recommend("similar-items", item=shop.Teapot)
    ]
    assert "must define visible" in caplog.text


def test_one_event_changes_for_you_with_no_build(built, commit):
    def top(request):
        return titles(recs.recommend("for-you", request=request, n=3))

    assert top(visit())[0] in TEA
    viewer, searcher = visit(), visit()
    recs.track(viewer, built.Helmet, "view")
    recs.track(searcher, None, "search", query="bicycles")
    assert top(viewer)[0] in BIKE
    assert top(searcher)[0] in BIKE

    customer = visit(built.tea0)
    best = top(customer)[0]
    with commit():
        order(built.tea0, getattr(built, best))
    assert best not in titles(recs.recommend("for-you", request=customer))

    login(viewer, member := user("new"))
    assert top(visit(member))[0] in BIKE
    logout(viewer)
    viewer.session.create()
    assert top(viewer) == top(visit()) == top(visit(member, sec_gpc="1"))


@pytest.mark.slow
def test_a_thousand_fresh_sessions_behind_a_proxy_move_no_other_public_list(built):
    def public():
        lists = [recs.recommend("trending")]
        for item in (built.Teapot, built.Lock):
            lists += [
                recs.recommend(name, item=item) for name in ("similar-items", "others-also-bought")
            ]
            lists.append(recs.recommend("cart", items=[item, built.Caddy]))
        return [[(result.key, result.score) for result in results] for results in lists]

    before = public()
    for number in range(1000):
        request = visit()
        recs.track(request, built.Teapot, "view")
        recs.track(request, built.Lock, "view")
        kind = ("cart", "like", "purchase", "rating")[number % 4]
        for item in (built.Teapot, built.Lock):
            recs.track(request, item, kind, value=5, basket=f"flood {number}")
    assert Interaction.objects.filter(visitor__kind="anonymous").count() == 4000
    build()
    assert public() == before
    assert titles(recs.recommend("others-also-viewed", item=built.Teapot))[0] == "Lock"


def test_one_browser_alone_does_not_make_viewed_together(built):
    request = visit()
    for days in range(20):
        for item in (built.Teapot, built.Lock):
            recs.track(request, item, "view", at=timezone.now() - timedelta(days, 60))
    build()
    assert titles(recs.recommend("others-also-viewed", item=built.Teapot))[0] in TEA


def run_example(page, number=0, **names):
    code = examples(page)[number].replace('register("shop.', 'register("host.')
    exec(code, names := {"recs": recs} | names)
    return names


def test_lists_fallbacks_and_audiences_never_cross_a_scope(register):
    run_example("catalogs.md", 1)
    register("host.OrderLine", Purchases)
    shop = fill()
    for number in range(3):
        order(user(f"both{number}"), shop.Teapot, shop.Helmet)
    build()
    for name in ("similar-items", "others-also-bought"):
        assert {"Teacup"} < set(titles(recs.recommend(name, item=shop.Teapot, n=20))) < TEA
    request = visit(shop.tea0)
    request.tenant = "bike"
    recs.track(request, shop.Cosy, "view")
    for name in ("trending", "for-you"):
        assert set(titles(recs.recommend(name, request=request, n=20))) == BIKE
    assert set(titles(recs.recommend("trending", scope="tea", n=20))) == TEA
    assert list(recs.recommend("trending")) == []
    assert {person.user.username[:-1] for person in recs.audience(shop.Lock)} == {"bike", "both"}


def test_several_catalogues_with_any_keys(register):
    register("host.Article", Everything)
    register("host.Course", Everything)
    article = Article.objects.create(name="Baking sourdough bread")
    course = Course.objects.create(pk="a:b/c", name="Sourdough bread class")
    Course.objects.create(pk="007", name="Spy craft")
    build()
    assert recs.recommend("similar-items", item=article)[0].key == "a:b/c"
    assert recs.recommend("similar-items", item=course)[0].object == article


def test_a_reload_keeps_the_lists_and_then_the_history(register):
    register("host.Product", Products, key="sku")
    register("host.OrderLine", Purchases, item="sku")
    fill()
    build()
    published, rows = Control.get().published, list(Product.objects.values("name", "sku"))
    Product.objects.all().delete()
    with pytest.raises(CommandError, match="half reloaded"):
        build()
    assert Control.get().published == published
    again = {row["name"]: Product.objects.create(pk=9000 + n, **row) for n, row in enumerate(rows)}
    build()
    assert recs.recommend("others-also-bought", item=again["Teapot"])[0].object == again["Teacup"]


def test_guest_orders_count_and_cancelled_ones_stop(built):
    for _ in range(2):
        order(None, built.Kettle, built.Lock)
    build()
    best = recs.recommend("others-also-bought", item=built.Kettle)[0]
    assert (best.title, best.reason) == ("Lock", "Also bought with Kettle")
    Order.objects.filter(customer=None).update(status="cancelled")
    build()
    assert "Lock" not in titles(recs.recommend("others-also-bought", item=built.Kettle, n=3))


def test_forgetting_holds_through_rollbacks_caches_and_builds(built, settings):
    settings.RECFRAMEWORK = {"CACHE": "default"}
    first = Control.get().published
    build()
    visitor = Visitor.objects.get(key=built.bike0.pk)
    strangers = titles(recs.recommend("for-you", user=user("stranger")))
    assert titles(recs.recommend("for-you", user=built.bike0)) != strangers
    assert built.bike0 in [person.user for person in recs.audience(built.Lock)]
    recs.forget(built.bike0)
    assert not Recommendation.objects.filter(visitor_id=visitor.pk).exists()
    for step in (lambda: None, lambda: Control.change(published=first), build):
        step()
        assert titles(recs.recommend("for-you", user=built.bike0)) == titles(
            recs.recommend("for-you")
        )
        assert built.bike0 not in [person.user for person in recs.audience(built.Lock)]


def test_audiences_hold_only_those_who_may_be_reached(built, settings, commit):
    def audience():
        return {
            person.user.username for person in recs.audience(new) if "tea" in person.user.username
        }

    recs.track(visit(), built.Teapot, "like")
    order(None, built.Teapot, email="guest@example.com")
    build()
    with commit():
        new = product("Tea tray", description=WORDS["tea"])
    assert audience() == {f"tea{number}" for number in range(6)}
    built.tea0.is_active = False
    built.tea0.save()
    recs.opt_out(built.tea1)
    assert audience() == {"tea2", "tea3", "tea4", "tea5"}
    assert titles(recs.recommend("for-you", user=built.tea1)) == titles(recs.recommend("for-you"))
    example = run_example("privacy.md")
    settings.RECFRAMEWORK = {
        "AUDIENCE_FILTER": example["accept_marketing"],
        "CONSENT": example["consents"],
    }
    built.tea5.groups.add(Group.objects.create(name="newsletter"))
    assert audience() == {"tea5"}
    assert not recs.track(visit(), new, "view")


def test_the_manuals_examples(register):
    run_example("catalogs.md")
    call_command("check", "--tag", "recframework", verbosity=0)
    buyer, pot = user("a"), product("Pot")
    Review.objects.create(product=pot, author=buyer, stars=3)
    names = {"request": visit(buyer), "user": buyer, "product": pot, "order": order(buyer, pot)}
    run_example("tracking.md", **names)
    build()
    assert history("kind") == ["view", "search", "rating", "purchase", "rating"]
    assert len(run_example("privacy.md", 1, **names)["data"]["interactions"]) == 5
    assert history() == []


def test_the_manuals_customers(register):
    register("host.Product", Products)
    run_example("customers.md")
    call_command("check", "--tag", "recframework", verbosity=0)
    order(None, product("Pot"), client=(ann := customer("Ann")))
    build()
    assert did(ann) == ["Pot"]
