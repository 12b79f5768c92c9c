"""Shops whose data is not shaped as the examples are."""

import pytest

import recframework as recs
from recframework.engine.jobs import schedule
from recframework.ingest.sync import sync_all
from recframework.models import Attribute, Interaction, Placement, ScannedPage
from tests.host import shop as host
from tests.host.models import Brand, Product, Review
from tests.shops import build, crowd, did, happen, keys, only, place, stock, strategy

pytestmark = pytest.mark.django_db

TITLES = {"t1": "blue teapot", "t2": "red teapot", "b1": "road bicycle", "b2": "city bicycle"}


def titles(placement, **question):
    return [result.title for result in recs.recommend(placement, **question)]


@pytest.fixture
def by_sku(register):
    register("host.Product", host.Products, key="sku")
    register("host.OrderLine", host.Purchases)
    return {sku: host.product(title, sku=sku) for sku, title in TITLES.items()}


def test_one_stray_rating_does_not_move_the_scale():
    stock(TITLES)
    happen(did("ann", "t1", "rating", value=5), did("ann", "b1", "rating", value=1))
    recs.track("bob", "b2", "rating", value=50)
    build()
    assert keys("for-you", user="ann")[0] == "t2"


def test_a_paragraph_as_an_attribute_is_quoted_briefly(register):
    register("host.Product", host.Products, attributes=["specs"])
    pot = host.product("pot", specs={"care": "wipe " * 200})
    host.product("jug", specs={"care": "wipe " * 200})
    host.product("bike", specs={"care": "oil"})
    build()
    result = recs.recommend("similar-items", item=pot)[0]
    assert result.title == "jug"
    assert 100 < len(result.reason) < 200


def test_an_attribute_is_private_in_any_letter_case(settings):
    settings.RECFRAMEWORK = {"PRIVATE_ATTRIBUTES": ["supplier"]}
    stock({key: {"title": key, "Supplier": "Acme" if key < "c" else "Zed"} for key in "abcd"})
    recs.track("ann", "a")
    build()
    assert recs.recommend("similar-items", item="a")[0].reason == "Like a"
    assert recs.interests("ann") == []


@pytest.mark.parametrize("goal", ["alike", "viewed-together"])
def test_two_shoppers_must_have_bought_a_pair_in_whatever_placement(goal):
    stock("a b c d")
    happen(crowd(2, "a b"), did("ann", "c d"), crowd(2, "c d", "view"))
    only()
    strategy("mix", parts={"content": 1, "bought-together": 1})
    place("mix", goal)
    build()
    assert (keys("mix", item="a"), keys("mix", item="c")) == (["b"], [])


def test_for_you_reacts_without_the_similar_items_placement():
    stock(TITLES)
    happen(crowd(3, "b1 b2"))
    Placement.objects.get(name="similar-items").delete()
    build()
    recs.track("ann", "t1")
    assert keys("for-you", user="ann")[0] == "t2"


def test_a_field_may_be_called_model(register, monkeypatch):
    monkeypatch.setattr(Product, "model", "Roadster", raising=False)
    register("host.Product", host.Products, attributes=["model"])
    host.product("car")
    sync_all()
    assert list(Attribute.objects.values_list("name", "value")) == [("model", "Roadster")]


def test_a_tree_asks_about_a_boolean(register):
    register("host.Product", host.Products, attributes=["in_stock"], visible=lambda s, q, r: q)
    products, ann = [host.product(f"p{n}", in_stock=n % 2) for n in range(22)], host.user("ann")
    for product in products[:20]:
        recs.track(ann, product, "rating", value=5 if product.in_stock else 1)
    only()
    place("decision-tree", "personal")
    build()
    assert titles("decision-tree", user=ann) == ["p21"]


def test_orders_of_two_sources_with_one_number_stay_apart(shop, register):
    register("host.Review", recs.Source, item="product", basket="stars")
    kettle, saddle, clerk = host.product("kettle"), host.product("saddle"), host.user("clerk")
    for _ in range(3):
        Review.objects.create(product=saddle, author=clerk, stars=host.order(None, kettle).pk)
    build()
    assert recs.recommend("others-also-bought", item=kettle).heading != "Others also bought"


def test_a_stable_key_names_its_product_everywhere(by_sku):
    host.order(ann := host.user("ann"), by_sku["t1"])
    build()
    assert titles("similar-items", item="t1")[0] == "red teapot"
    assert "red teapot" not in titles("similar-items", item="t1", exclude=["t2"])
    assert recs.audience("t2")[0].user == ann


def test_an_audience_follows_a_product_that_was_bulk_created_or_rekeyed(by_sku):
    host.order(ann := host.user("ann"), by_sku["t1"])
    host.order(bob := host.user("bob"), by_sku["b1"])
    build()
    Product.objects.bulk_create([Product(name="pink teapot", sku="t3")])
    assert recs.audience(Product.objects.get(sku="t3"))[0].user == ann
    Product.objects.filter(sku="t2").update(sku="b3", name="folding bicycle")
    build()
    assert recs.audience(Product.objects.get(sku="b3"))[0].user == bob


def test_a_full_build_is_due_once_primary_keys_have_moved(by_sku, commit):
    build()
    with commit():
        by_sku["t1"].delete()
        host.product("blue teapot", sku="t1")
    assert [run.kind for run in schedule.tick()] == ["full"]


def test_a_new_tenant_sees_nothing_of_the_only_built_one(register):
    register("host.Product", host.Products, scope="tenant")
    host.product("kettle", tenant="A")
    build()
    recs.track(ann := host.user("ann"), host.product("saddle", tenant="B"))
    assert titles("for-you", user=ann) == []
    assert titles("for-you", item="unknown") == ["kettle"]


def test_a_null_scope_is_a_scope(register):
    unbranded = {"scope": "brand", "visible": lambda self, rows, request: rows.filter(brand=None)}
    register("host.Product", host.Products, **unbranded)
    host.product("kettle")
    host.product("saddle", brand=Brand.objects.create(name="Acme"))
    build()
    assert titles("trending") == ["kettle"]


def test_opting_out_covers_guest_orders_under_the_same_address(register):
    register("host.Product", host.Products)
    register("host.OrderLine", host.Purchases, guest="order__email")
    host.order(None, host.product("kettle"), email="ann@example.org")
    recs.opt_out(host.user("ann", email="ann@example.org"))
    build()
    assert [result.strategy for result in recs.recommend("trending")] == ["newest"]


def test_a_scan_mends_a_page_that_only_our_side_changed(register, commit):
    rating = {"kind": "rating", "item": "product", "user": "author", "value": "stars"}
    register("host.Product", host.Products)
    register("host.Review", recs.Source, **rating)
    review = Review.objects.create(product=host.product("pot"), author=host.user("ann"), stars=5)
    sync_all()
    assert sync_all()["interactions"]["unchanged"] == ScannedPage.objects.count() == 1
    with commit():
        review.stars = 1
        review.save()
    assert Interaction.objects.get().value == 1
    Review.objects.update(stars=5)  # the page is as the last scan found it
    sync_all()
    assert Interaction.objects.get().value == 5
    Interaction.objects.all().delete()
    sync_all()
    assert Interaction.objects.get().value == 5


def test_a_price_alone_makes_nothing_alike():
    prices = {"t1": 5, "t2": 90, "b1": 5, "b2": 90}
    stock({key: {"title": title, "price": prices[key]} for key, title in TITLES.items()})
    only()
    place("similar", "alike")
    build()
    assert keys("similar", item="t1") == ["t2"]
