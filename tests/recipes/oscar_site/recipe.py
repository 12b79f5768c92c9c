from decimal import Decimal
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from oscar.apps.catalogue.models import Product, ProductAttribute, ProductClass
from oscar.apps.order.signals import order_placed
from oscar.apps.partner.models import StockRecord
from oscar.apps.partner.strategy import Default
from oscar.test import factories

import recframework as recs
from recframework.hosts.registry import catalogs
from recframework.ingest.sync import sync_all
from recframework.models import Interaction, Item, Problem

pytestmark = pytest.mark.django_db


def product(title, stock=50, price=10, **fields):
    return factories.create_product(title=title, num_in_stock=stock, price=Decimal(price), **fields)


def parent(title, *stocks):
    made = factories.create_product(title=title, structure="parent")
    return made, *(product("", stock, structure="child", parent=made) for stock in stocks)


def order(*products, **details):
    basket = factories.create_basket(empty=True)
    for each in products:
        basket.add_product(each)
    return factories.create_order(basket=basket, **details)


@pytest.fixture
def shop():
    shirt, small, large = parent("Linen shirt", 50, 50)
    belt, socks, other = product("Belt"), product("Socks"), product("Striped linen shirt")
    order(small, belt, user=User.objects.create(username="a"))
    order(large, belt, guest_email="guest@example.com")
    for number in range(3):
        order(small, socks, guest_email=f"{number}@example.com", status="Cancelled")
    yield SimpleNamespace(shirt=shirt, small=small, belt=belt, socks=socks, other=other)
    assert not Problem.objects.exists()


def test_the_recipe_passes_the_checks():
    call_command("check", "--tag", "recframework")


def test_variants_and_guests_count_and_cancelled_orders_do_not(shop):
    call_command("recs_build", verbosity=0)
    assert Item.objects.count() == 4
    assert not Interaction.objects.filter(item__title="Socks").exists()
    for item in (shop.shirt, shop.small):
        best = recs.recommend("others-also-bought", item=item)[0]
        assert (best.object, best.reason) == (shop.belt, "Also bought with Linen shirt")


def test_both_lists_are_on_oscars_product_page(shop, client):
    call_command("recs_build", verbosity=0)
    page = client.get(shop.shirt.get_absolute_url()).content.decode()
    bought, similar = page.split("Others also bought")[1].split("Similar items")
    assert f'href="{shop.belt.get_absolute_url()}"' in bought
    assert f'href="{shop.other.get_absolute_url()}"' in similar


def test_visible_is_what_oscar_would_sell():
    product("plain"), product("none left", 0), product("unpublished", is_public=False)
    factories.create_product(title="no stock record")
    for title, allocated in (("all allocated", 5), ("some allocated", 4)):
        product(title, 5).stockrecords.update(num_allocated=allocated)
    ProductClass.objects.create(name="Download", track_stock=False)
    product("download", 0, product_class="Download")
    parent("one size left", 0, 3), parent("no size left", 0, 0)
    Product.objects.filter(pk=parent("hidden size", 0, 3)[2].pk).update(is_public=False)
    assert StockRecord.objects.filter(num_allocated=None).exists()

    def sold(each):
        fetch = Default().fetch_for_parent if each.is_parent else Default().fetch_for_product
        return fetch(each).availability.is_available_to_buy

    ids = [str(pk) for pk in Product.objects.values_list("pk", flat=True)]
    shown = {each.title for each in catalogs["catalogue.product"].fetch(ids, None).values()}
    assert shown == {each.title for each in Product.objects.browsable() if sold(each)}
    assert shown == {"plain", "some allocated", "download", "one size left"}


def test_attributes_and_prices_are_read_in_bulk(shop):
    ProductAttribute.objects.create(
        product_class=shop.belt.product_class, name="Material", code="material", type="text"
    )

    def queries(more):
        for number in range(more):
            made = product(f"Bag {number}", price=25)
            made.attr.material = "leather"
            made.save()
        with CaptureQueriesContext(connection) as captured:
            sync_all()
        return len(captured)

    queries(1)
    assert queries(1) == queries(10)
    values = set(Item.objects.get(title="Bag 9").attributes.values_list("name", "value"))
    assert values >= {("Material", "leather"), ("price", "25.00")}
    assert Item.objects.get(title="Linen shirt").attributes.get(name="price").number == 10


def test_a_deleted_product_leaves_its_lines_behind(shop):
    shop.belt.delete()
    sync_all()
    assert set(Interaction.objects.values_list("item__title", flat=True)) == {"Linen shirt"}


def test_oscars_signals_are_tracked(shop, client):
    client.force_login(User.objects.get())
    client.get(shop.other.get_absolute_url())
    client.get(reverse("search:search"), {"q": "linen"})
    client.post(
        reverse("basket:add", args=[shop.shirt.pk]), {"child_id": shop.small.pk, "quantity": 1}
    )
    assert list(Interaction.objects.order_by("pk").values_list("kind", "item__title", "query")) == [
        ("view", "Striped linen shirt", ""),
        ("search", None, "linen"),
        ("cart", "Linen shirt", ""),
    ]


def test_an_order_counts_at_commit_and_once_if_also_tracked(django_capture_on_commit_callbacks):
    def placed(order, user, **kwargs):
        assert recs.track(user, order.lines.get().product, "purchase", basket=order.number)

    buyer, belt = User.objects.create(username="a"), product("Belt")
    order_placed.connect(placed)
    with django_capture_on_commit_callbacks(execute=True):
        order(belt, user=buyer)
    order_placed.disconnect(placed)
    assert list(Interaction.objects.values_list("item__title", "amount")) == [("Belt", 10)]
