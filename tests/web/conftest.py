import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Permission
from django.core.management import call_command
from django.template import engines
from django.test import Client

from recframework.api import callers
from tests.browser import USER_AGENT, browser, page  # noqa: F401

NAMES = {
    "teapot": "Blue Teapot",
    "red_teapot": "Red Teapot",
    "glass_teapot": "Glass Teapot",
    "tea": "Green Tea",
    "cup": "Blue Cup",
    "bike": "Road Bike",
    "helmet": "Bike Helmet",
    "pump": "Bike Pump",
    "lock": "Bike Lock",
    "bell": "Bike Bell",
}


@pytest.fixture(autouse=True)
def site(settings):
    settings.ROOT_URLCONF = "tests.web.urls"
    callers.usage.clear()


@pytest.fixture
def goods(shop):
    """Ten products, of which the teapot sells with tea and cups; built and published."""
    goods = SimpleNamespace(**{key: shop.product(name) for key, name in NAMES.items()})
    baskets = [
        *[(goods.teapot, goods.tea)] * 4,
        *[(goods.teapot, goods.cup)] * 2,
        *[(goods.bike, goods.helmet, goods.pump)] * 5,
        *[(goods.bike, goods.lock, goods.bell)] * 2,
    ]
    for number, basket in enumerate(baskets):
        shop.order(shop.user(f"shopper{number}"), *basket)
    call_command("recs_build", verbosity=0)
    return goods


@pytest.fixture
def client():
    return browser_client()


@pytest.fixture
def member(shop):
    """`member("add_item")`: a signed-in client with these permissions; its user is `.user`."""

    def sign_in(*permissions, name="member", **options):
        client = browser_client(**options)
        client.user = shop.user(name)
        client.user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
        client.force_login(client.user)
        return client

    return sign_in


def browser_client(**options):
    return Client(headers={"User-Agent": USER_AGENT}, **options)


def post(client, route, body, **options):
    return client.post(f"/recs/{route}/", body, content_type="application/json", **options)


def render(source, request=None, **context):
    template = engines["django"].from_string("{% load recframework %}" + source)
    return template.render(context, request)


def titles(html):
    return re.findall(r'class="recs-title">(.*?)<', html)


def examples(page_name, language):
    text = (Path(__file__).parents[2] / "docs" / page_name).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
