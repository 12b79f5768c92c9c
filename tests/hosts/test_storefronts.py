"""Several storefronts, products for some people only, and catalogues of brands."""

import pytest
from django.contrib.auth.models import Group, User

import recframework as recs
from recframework.models import Item, Placement, Problem, Rule, Strategy
from tests.host import shop as host
from tests.host.models import Article, Brand, Category, Product
from tests.manual import examples
from tests.shops import build, edit, manage, only


def titles(*arguments, **question):
    return {result.title for result in recs.recommend(*arguments, **question)}


@pytest.fixture
def storefronts(db, register):
    """Categories stand for storefronts. The blue teapot is in both."""
    register(
        Product, host.Products, scope="categories", attributes=[], scope_for=lambda self, r: r.store
    )
    register("host.OrderLine", host.Purchases)
    made = {name: host.product(name) for name in ("Blue Teapot", "Red Teapot", "Tall Teapot")}
    made |= {name: host.product(name) for name in ("North Bike", "South Tent")}
    north, south = (Category.objects.create(name=name) for name in ("north", "south"))
    north.product_set.set(made[n] for n in ("Blue Teapot", "Red Teapot", "North Bike"))
    south.product_set.set(made[n] for n in ("Blue Teapot", "Tall Teapot", "South Tent"))
    host.order(host.user("nell"), made["Red Teapot"])
    host.order(host.user("sue"), made["Tall Teapot"])
    only("similar-items", "for-you", "trending", "audience")
    build()
    return north, south, made["Blue Teapot"]


def test_a_product_may_be_in_several_scopes(storefronts, rf):
    north, south, blue = storefronts
    for store, similar, other in ((north, "Red", "North Bike"), (south, "Tall", "South Tent")):
        request = rf.get("/")
        request.store = store
        assert titles("similar-items", item=blue, request=request) == {f"{similar} Teapot"}
        assert titles("trending", request=request) == {"Blue Teapot", f"{similar} Teapot", other}
    assert {member.user.username for member in recs.audience(blue)} == {"nell", "sue"}
    recs.track(sue := User.objects.get(username="sue"), blue)
    assert "South Tent" in titles("for-you", user=sue)
    blue.categories.remove(south)
    assert "Blue Teapot" not in titles("trending", scope=south)
    assert not Problem.objects.exists()


def test_mailings_pins_and_brands_work_across_storefronts(storefronts, register):
    north, south, blue = storefronts
    register(Brand, recs.Catalog, members="product", visible=lambda self, rows, request: rows)
    for name in ("North Bike", "South Tent"):
        Product.objects.filter(name=name).update(brand=Brand.objects.create(name=name[:5]))
    Placement.objects.create(
        name="brands",
        goal="popular",
        strategy=Strategy.objects.get(name="newest"),
        catalogs=["host.brand"],
    )
    Rule.objects.create(name="pin", action="pin", target=Item.objects.get(title="Blue Teapot"))
    build()
    assert [titles("brands", scope=store) for store in (north, south)] == [{"North"}, {"South"}]
    assert all(
        recs.recommend("trending", scope=store)[0].object == blue for store in (north, south)
    )
    people = [host.user("without a storefront"), User.objects.get(username="sue")]
    assert [bool(own) for _, own in recs.recommend_many("for-you", people)] == [False, True]


def test_an_export_keeps_every_scope(storefronts, tmp_path):
    manage("recs_export", "items", path := tmp_path / "items.jsonl")
    path.write_text(path.read_text().replace("host.product:", "copy-"))
    manage("recs_import", "items", path)
    original, copy = Item.objects.filter(title="Blue Teapot")
    assert len(original.scopes) == 2
    assert copy.scopes == original.scopes


def test_pages_mailings_and_audiences_heed_whom_a_product_is_for(db, register, rf):
    code = examples("storefronts.md")[1].replace('"shop.', '"host.')
    exec(code.replace("trade_only=False", 'supplier=""'), {"recs": recs})
    register("host.OrderLine", host.Purchases)
    pot, _ = host.product("Blue Teapot"), host.product("Bike")
    crate = host.product("Teapot Crate", supplier="trade")
    people = [host.user(name) for name in ("cafe", "ann", "hotel")]
    Group.objects.create(name="trade").user_set.set(people[::2])
    for person in people:
        host.order(person, pot)
    only("for-you", "similar-items", "audience")
    build()
    mailed = [crate in [r.object for r in own] for _, own in recs.recommend_many("for-you", people)]
    assert mailed == ["Teapot Crate" in titles("for-you", user=p) for p in people] == [1, 0, 1]
    request = rf.get("/")
    request.user = people[0]
    assert titles("similar-items", item=pot, request=request) == {"Teapot Crate"}
    assert request._cache_update_cache is False
    assert "Teapot Crate" not in titles("similar-items", item=pot)
    Product.objects.filter(pk=crate.pk).update(in_stock=False)  # not launched yet
    assert {member.user for member in recs.audience(crate)} == set(people[::2])


def test_a_placement_draws_on_the_catalogues_that_it_names(shop, register):
    register(Article, recs.Catalog, visible=lambda self, queryset, request: queryset)
    pot = shop.product("Blue Teapot")
    for name in ("Red Teapot", "Bike", "Tent"):
        shop.product(name)
    Article.objects.create(name="Choosing a Teapot")
    only("similar-items")
    build()
    assert titles("similar-items", item=pot) == {"Red Teapot", "Choosing a Teapot"}
    edit("similar-items", catalogs=["host.article"])
    for _ in range(2):  # at once, and after a build
        assert titles("similar-items", item=pot) == {"Choosing a Teapot"}
        build()
    edit("similar-items", catalogs=[])
    assert recs.recommend("similar-items", item=pot)[0].strategy == "content"


def test_brands_for_you_are_learned_from_the_orders_of_their_products(shop):
    code = examples("storefronts.md")[2].replace('"shop.', '"host.')
    exec(code.replace('"products"', '"product"'), {"recs": recs})
    brands = {name: Brand.objects.create(name=name) for name in ("Ash", "Birch", "Cedar", "Deal")}
    goods = {
        name: [shop.product(f"{name[0]}{n}", brand=brand) for n in range(3)]
        for name, brand in brands.items()
    }
    for number, (one, other) in enumerate([("Ash", "Birch")] * 3 + [("Cedar", "Deal")] * 5):
        shop.order(shop.user(f"p{number}"), goods[one][number % 3], goods[other][number % 2])
    shop.order(ann := shop.user("ann"), goods["Ash"][0])
    only("for-you", "trending")
    Placement.objects.create(
        name="brands",
        goal="personal",
        strategy=Strategy.objects.get(name="for-you"),
        repeats=True,
        catalogs=["host.brand"],
    )
    build()
    assert titles("brands", user=ann, n=2) == {"Ash", "Birch"}
    recs.track(visitor := shop.user("new"), goods["Cedar"][0])
    assert titles("brands", user=visitor, n=2) == {"Cedar", "Deal"}
    assert not (titles("for-you", user=ann, n=50) | titles("trending", n=50)) & brands.keys()
    assert [event["title"] for event in recs.export_person(ann)["interactions"]] == ["A0"]
