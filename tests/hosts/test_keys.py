"""With a stable key, lists and history stay with the product, whatever its primary key does."""

import pytest
from django.core.management import CommandError

import recframework as recs
from recframework.hosts import registry
from recframework.ingest.sync import sync_all
from recframework.models import Item, Rule
from tests.files.conftest import run
from tests.host.models import Product
from tests.host.shop import Products, Purchases, order, product, user
from tests.hosts.helpers import history, titles
from tests.shops import build, only

pytestmark = pytest.mark.django_db
NAMES = ["Teapot", "Teacup", "Drill", "Saw", "Banned"]


def stock(names):
    """As a reload does it: with no signal, and under the same primary keys."""
    Product.objects.all()._raw_delete("default")
    Product.objects.bulk_create(Product(pk=pk, name=n, sku=n[:4]) for pk, n in enumerate(names, 1))


def named(name):
    return Product.objects.get(name=name)


def paired(name):
    results = recs.recommend("others-also-bought", item=named(name), within=Product.objects.all())
    assert "Banned" not in titles(results)
    return [(r.title, r.reason) for r in results if "bought with" in r.reason]


@pytest.fixture
def built(register):
    only("others-also-bought")
    register("host.Product", Products, key="sku")
    stock(NAMES)
    for buyer in range(3):
        for basket, names in enumerate((["Teapot", "Teacup", "Banned"], ["Drill", "Saw"])):
            for name in names:
                recs.track(f"{basket}-{buyer}", named(name), "purchase", basket=f"{basket}-{buyer}")
    Rule.objects.create(name="block", action="block", target=Item.objects.get(title="Banned"))
    build()


@pytest.mark.parametrize("places", [[1, 2, 3, 4, 0], [2, 1, 0, 3, 4], [0, 4, 2, 3, 1]])
def test_a_reload_that_shuffles_primary_keys_shows_right_products_or_none(built, places):
    right = {name: paired(name) for name in NAMES}
    assert right["Teapot"] == [("Teacup", "Often bought with Teapot")]
    stock([NAMES[at] for at in places])
    for step in (lambda: recs.track("ann", named("Drill"), "rating", value=1), sync_all, build):
        assert all(set(paired(name)) <= set(right[name]) for name in NAMES)
        step()
    assert {name: paired(name) for name in NAMES} == right
    assert history("item__key", "kind")[-1] == ("Dril", "rating")


@pytest.mark.parametrize("option", ["--if-due", "--refresh"])
def test_a_reload_onto_the_same_primary_keys_is_built_at_once(built, option):
    stock(NAMES[::-1])
    run("recs_build", option)
    assert paired("Teapot") == [("Teacup", "Often bought with Teapot")]


def test_a_build_that_met_half_a_reload_is_tried_again_when_the_rest_is_there(built):
    stock(["Banned"])
    with pytest.raises(CommandError, match="half reloaded"):
        run("recs_build")
    stock(NAMES[::-1])
    run("recs_build", "--if-due")
    assert paired("Teapot") == [("Teacup", "Often bought with Teapot")]


@pytest.mark.parametrize("how", ["saved with a new title", "updated", "swapped"])
def test_history_and_rules_follow_a_corrected_key(built, commit, how):
    before = dict(Item.objects.values_list("object_id", "pk"))
    if how == "swapped":
        for name, sku in (("Banned", "Teac"), ("Teacup", "Bann")):
            Product.objects.filter(name=name).update(sku=sku)
    else:
        cup = named("Teacup")
        cup.sku, cup.name = "T-2", "Teacup" if how == "updated" else "Cup"
        with commit(execute=how != "updated"):
            cup.save()
    if how != "saved with a new title":
        sync_all()
    assert dict(Item.objects.values_list("object_id", "pk")) == before
    assert set(Item.objects.values_list("key")) == set(Product.objects.values_list("sku"))
    assert len(paired("Teapot")) == 1


def test_a_new_product_under_a_used_primary_key_inherits_nothing(built):
    stock([*NAMES[:3], "Hammer", NAMES[4]])
    build()
    assert paired("Hammer") == []
    assert Item.objects.get(title="Saw").retired


def test_a_key_can_be_added_later_even_one_that_looks_like_a_primary_key(register):
    register("host.Product", Products)
    for pk, name in enumerate(NAMES, 1):
        recs.track("ann", product(name, pk=pk, sku=str(pk + 1)), "like")
    registry.catalogs.clear()
    register("host.Product", Products, key="sku")
    sync_all()
    assert history("item__title", "item__key") == [(n, str(k)) for k, n in enumerate(NAMES, 2)]
    assert Item.objects.count() == len(NAMES)


def test_order_lines_may_keep_a_key_that_was_corrected(register, commit):
    register("host.Product", Products, key="sku")
    register("host.OrderLine", Purchases, item="sku")
    order(user("ann"), pot := product("Pot", sku="TYPO"))
    sync_all()
    pot.sku = "P1"
    with commit():
        pot.save()
    sync_all()
    assert history("item__key") == ["P1"]


@pytest.mark.urls("tests.web.urls")
def test_calls_take_a_former_key_and_a_primary_key(built, commit, client):
    assert paired("Teapot")
    pot = named("Teapot")
    pot.sku = "P1"
    with commit():
        pot.save()
    for key in ("P1", "Teap", f"pk:{pot.pk}"):
        assert titles(recs.recommend("others-also-bought", item=key))[0] == "Teacup"
        answer = client.get("/recs/lists/others-also-bought/", {"item": key}).json()
        assert answer["results"][0]["title"] == "Teacup"
        assert recs.track(key, key, "like")
    assert history().count("Teapot") == 6


def test_a_reload_through_save_is_no_correction(built, commit):
    for pk, name in enumerate(["Axe", *NAMES], 1):
        with commit():
            Product.objects.update_or_create(pk=pk, defaults={"name": name, "sku": name[:4]})
    build()
    assert paired("Axe") == []
    assert paired("Teapot") == [("Teacup", "Often bought with Teapot")]
