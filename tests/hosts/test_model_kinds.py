"""Products as Django shops write them: proxies of one table, and prices that are money."""

from contextlib import nullcontext
from decimal import Decimal

import pytest
from django.core.checks import run_checks

import recframework as recs
from recframework.hosts.products import item_ref
from recframework.ingest.sync import sync_all
from recframework.models import Attribute, Control, Item, Rule
from tests.host.models import Kit, Product
from tests.host.shop import Products, Purchases, order, product, user
from tests.hosts.helpers import Everything, history

pytestmark = pytest.mark.django_db


class OfOneSupplier(Everything):
    def queryset(self):
        return self.model.objects.filter(supplier=self.model.__name__)


def test_each_proxy_of_a_table_keeps_its_sales(register, commit):
    register("host.Map", OfOneSupplier)
    register("host.Tent", OfOneSupplier)
    register("host.OrderLine", Purchases)
    with commit():
        chart, dome = product("Chart", supplier="Map"), product("Dome", supplier="Tent")
        order(user("ann"), chart, dome)
    sold = [("host.map", "Chart"), ("host.tent", "Dome")]
    assert sorted(history("item__catalog", "item__title")) == sold
    assert item_ref(dome) == f"host.tent:{dome.pk}"
    Product.objects.filter(pk=dome.pk).update(supplier="")  # retired, but its history stays
    sync_all()
    assert sorted(history("item__catalog", "item__title")) == sold


@pytest.mark.parametrize("by_signal", [True, False])
@pytest.mark.parametrize("kinds", [("Map", "Tent"), ("Tent", "Map")])
def test_a_product_that_moves_between_proxies_keeps_its_history(register, commit, kinds, by_signal):
    register("host.Map", OfOneSupplier)
    register("host.Tent", OfOneSupplier)
    with commit():
        tarp = product("Tarp", supplier=kinds[0])
        recs.track(user("ann"), tarp)
    Rule.objects.create(action="block", item=Item.objects.get())
    tarp.supplier, version = kinds[1], Control.get().version
    with commit() if by_signal else nullcontext():
        tarp.save()
    sync_all()
    assert history("item__catalog", "item__retired") == [(f"host.{kinds[1].lower()}", False)]
    assert Control.get().version != version  # so that pages read the rule again


def test_a_product_may_change_its_proxy_and_its_title_at_once(register, commit):
    register("host.Map", OfOneSupplier, key="sku")
    register("host.Tent", OfOneSupplier, key="sku")
    with commit():
        recs.track(user("ann"), product("Tarp", supplier="Map", sku="T"))
    Product.objects.update(supplier="Tent", name="Shelter")
    sync_all()
    assert history("item__catalog", "item__title") == [("host.tent", "Shelter")]


def test_an_heir_with_a_key_of_its_own_is_not_taken_for_another_product(shop):
    other = product("Other")
    kit = Kit.objects.create(name="Kit", number=other.pk)
    recs.track(user("ann"), kit)
    assert history() == ["Kit"]
    with pytest.raises(TypeError, match="no Catalog of its own"):
        recs.recommend("trending", within=Kit.objects.all())


def test_money_is_a_number(register):
    class Money:
        amount, currency = Decimal("12.50"), "EUR"

    register("host.Product", Products, attributes=["cost"], cost=lambda self, obj: Money())
    product("Wine")
    sync_all()
    assert Attribute.objects.values_list("kind", "number").get() == ("number", 12.5)


def warnings():
    found = run_checks(tags=["database"], databases=["default"])
    return [each.msg for each in found if each.id == "recframework.W001"]


def test_catalogs_in_different_currencies_are_reported(register):
    for kind, currency in (("Map", "EUR"), ("Tent", "JPY")):
        register(f"host.{kind}", OfOneSupplier, attributes=["price"])
        product(kind, supplier=kind, price_currency=currency)
    assert warnings() == ["price is in EUR, JPY, and we do not convert currencies."] * 2


def test_several_currencies_are_reported(register):
    register("host.Product", Products, attributes=["price"])
    product("Wine")
    assert warnings() == []
    product("Sake", price_currency="JPY")
    assert warnings() == ["price is in EUR, JPY, and we do not convert currencies."]
