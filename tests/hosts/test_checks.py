import re
from pathlib import Path

import pytest
from django.core import checks
from django.db.models import F

import recframework as recs
from recframework.checks import site as ours
from recframework.conf import DEFAULTS
from tests.host.models import OrderLine, Product
from tests.host.shop import Products, Purchases
from tests.manual import DOCS

MANUAL = (DOCS / "settings.md").read_text()


def found():
    errors = checks.run_checks(tags=["recframework"])
    return " ".join(f"{error.id} {error.hint}" for error in errors if error.is_serious())


def test_a_sound_site_passes_with_no_database(register):
    register(
        "host.Product",
        Products,
        attributes={"a": "initial", "b": "specs__colour", "c": "cost", "d": "own", "e": "brand_id"},
        private=["a", "supplier"],
        variants="children",
        own=lambda self, obj: 1,
        queryset=lambda self: Product.objects.annotate(cost=F("price")),
    )
    register(
        "host.OrderLine",
        Purchases,
        amount="gross",
        user="order__customer_id",
        queryset=lambda self: OrderLine.objects.annotate(gross=F("total") * 2),
    )
    assert found() == ""


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"CONSNET": None}, "E002 Did you mean 'CONSENT'"),
        ({"PRIVATE_ATTRIBUTES": "margin"}, "E003"),
        ({"MIN_SHOPPERS": "2"}, "E003"),
        ({"KINDS": ["share"]}, "E003"),
        ({"CONSENT": "shop.nowhere"}, "E004"),
        ({"API_AUTHENTICATION": ["shop.Nowhere"]}, "E004 Give the dotted path of a REST"),
        (
            {"API_AUTHENTICATION": ["rest_framework.authentication.TokenAuthentication"]},
            "E001 Add 'rest_framework.authtoken'",
        ),
        ({"SYNC_DATABASE": "replica"}, "E005"),
        ({"CACHE": "defualt"}, "E005 Did you mean 'default'"),
        ({"DATABASE": "recs"}, "E006 Put 'recframework.routers.Router'"),
    ],
)
def test_settings(settings, given, expected):
    settings.RECFRAMEWORK = given
    assert expected in found()


def test_a_missing_app(settings):
    settings.INSTALLED_APPS = [app for app in settings.INSTALLED_APPS if app != "rest_framework"]
    assert "E001 Add 'rest_framework'" in found()


@pytest.mark.parametrize("model", ["host.Prodcut", "Product", "host.Product"])
def test_an_unknown_or_repeated_model(register, model):
    register("host.Product", Products)
    register(model, Products)
    assert "E010" in found()


def test_register_without_its_model():
    with pytest.raises(TypeError, match="needs a model"):
        recs.register(Products)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"visible": recs.Catalog.visible}, "E011"),
        ({"title": "nmae"}, "E012 Did you mean 'name'"),
        ({"attributes": ["brand__nane"]}, "E012 Did you mean 'name'"),
        ({"private": ["suplier"]}, "E012 Did you mean 'supplier'"),
        ({"variants": "parent"}, "E012"),
        ({"text": "description"}, "E013"),
        ({"title": ["name"]}, "E013"),
        ({"atributes": ["price"]}, "E014 Did you mean 'attributes'"),
    ],
)
def test_catalogs(register, options, expected):
    register("host.Product", Products, **options)
    assert expected in found()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"user": "order__custmer"}, "E012 Did you mean 'customer'"),
        ({"item": "product__initial"}, "E012 A Source reads fields"),
        ({"kind": "purchases"}, "E020 Did you mean 'purchase'"),
        ({"item": None}, "E021"),
        ({"kind": "rating"}, "E021 Set value"),
        ({"item": "variant"}, "E022"),
        ({"item": "sku"}, "E022"),
        ({"user": "order"}, "E023"),
        ({"timestamp": "order__status"}, "E024"),
    ],
)
def test_sources(register, options, expected):
    register("host.Product", Products)
    register("host.OrderLine", Purchases, **options)
    assert expected in found()


def test_the_manual_has_every_setting_and_check():
    numbers = re.findall(r"_error\(\s*(\d+)", Path(ours.__file__).read_text())
    names = [*DEFAULTS, *(f"E{int(number):03}" for number in numbers)]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []
