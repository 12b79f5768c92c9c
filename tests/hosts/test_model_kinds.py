"""Products as Django shops write them: proxies of one table, and prices that are money."""

from decimal import Decimal

import pytest

import recframework as recs
from recframework.hosts.identity import item_ref
from recframework.ingest.sync import sync_all
from recframework.models import Attribute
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
