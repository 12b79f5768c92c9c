import re
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission, User
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, connection, transaction
from django.template import engines
from django.test import Client
from django.utils import timezone

from recframework.api import callers
from recframework.ingest.sync import sync_all
from tests.browser import USER_AGENT, browser, page  # noqa: F401
from tests.host.models import Product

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


@pytest.fixture(scope="session")
def built_rows():
    """What the first build left in each table. Putting that back is far quicker than building."""
    return {}


@pytest.fixture
def goods(shop, built_rows):
    """Ten products, of which the teapot sells with tea and cups; built and published."""
    if built_rows:
        with connection.constraint_checks_disabled(), transaction.atomic():
            for model, rows in built_rows.items():
                model.objects.all()._raw_delete("default")
                model.objects.bulk_create(rows)
    else:
        fill(shop)
        call_command("recs_build", verbosity=0)
        for model in apps.get_models():
            is_ours = model is User or model._meta.app_label in ("host", "recframework")
            if is_ours and not model._meta.parents:  # whose rows are their parents'
                built_rows[model] = list(model.objects.all())
    products = {product.name: product for product in Product.objects.all()}
    return SimpleNamespace(**{key: products[name] for key, name in NAMES.items()})


def fill(shop):
    products = {key: shop.product(name) for key, name in NAMES.items()}
    baskets = [
        *["teapot tea"] * 4,
        *["teapot cup"] * 2,
        *["bike helmet pump"] * 5,
        *["bike lock bell"] * 2,
    ]
    for number, basket in enumerate(baskets):
        lines = (products[key] for key in basket.split())
        at = timezone.now() - timedelta(hours=len(baskets) - number)
        shop.order(shop.user(f"shopper{number}"), *lines, placed_at=at)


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


@pytest.fixture
def application():
    """In process, and inside the test's transaction, as Django's own test client does it."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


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


@pytest.fixture
def teapot(shop):
    product = shop.product("Blue Teapot", pk=1)
    sync_all()
    return product


def names(response):
    assert response.status_code == 200, response.text
    return [result["title"] for result in response.json()["results"]]


def refusal(response):
    return response.status_code, response.json()["errors"][0]["field"]
