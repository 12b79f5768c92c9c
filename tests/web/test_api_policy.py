"""Who may call the API, from where and how often, whatever the site's own settings."""

import os
import subprocess
import sys
from base64 import b64encode

import pytest

import recframework as recs
from recframework.api import callers
from recframework.models import Interaction, Problem
from tests.web.conftest import post


def test_other_sites_cannot_post_for_a_visitor(teapot, member, settings):
    client = member("add_interaction", enforce_csrf_checks=True)
    view = {"kind": "view", "item": "1"}
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "http://testserver", "Sec-Fetch-Site": "cross-site"},
    ):
        assert post(client, "events", view, headers=headers).status_code == 403
    assert client.post("/recs/events/", view).status_code == 415
    assert "CSRF" in post(client, "events", view | {"user": "c1"}).text
    assert not Interaction.objects.exists()

    settings.CSRF_TRUSTED_ORIGINS = ["https://*.shop.example"]
    for origin in ("http://testserver", "https://www.shop.example"):
        assert post(client, "events", view, headers={"Origin": origin}).status_code == 204
    client.cookies["csrftoken"] = token = "a" * 32
    response = post(client, "events", view | {"user": "c1"}, headers={"X-CSRFToken": token})
    assert response.status_code == 204


def test_a_back_end_signs_in_as_the_setting_says(shop, client, settings):
    user = shop.user("robot", is_superuser=True)
    user.set_password("right")
    user.save()

    def upsert(password):
        header = "Basic " + b64encode(f"robot:{password}".encode()).decode()
        return post(client, "items", {"item": "1"}, headers={"Authorization": header}).status_code

    assert upsert("right") == 403
    classes = ["rest_framework.authentication.BasicAuthentication"]
    settings.RECFRAMEWORK = {"API_AUTHENTICATION": classes}
    assert (upsert("right"), upsert("wrong")) == (200, 401)


def test_the_rate_needs_no_cache_and_believes_only_known_proxies(
    member, client, settings, monkeypatch
):
    monkeypatch.setattr(callers, "time", type("Clock", (), {"time": lambda: 6000.0}))
    back_end = member("add_interaction")
    settings.CACHES = {"default": {"BACKEND": "no.such.Cache"}}
    settings.RECFRAMEWORK = {"API_RATE": 3}
    search = {"kind": "search", "query": "tea"}

    def send(who, forwarded, body=search):
        return post(who, "events", body, headers={"X-Forwarded-For": forwarded})

    # Through a proxy of the site's own, which nobody has declared.
    assert send(client, "192.0.2.1", [search] * 3).status_code == 204
    refused = send(client, "198.51.100.9, 192.0.2.1", [search] * 28)
    assert (refused.status_code, refused["Retry-After"]) == (429, "60")
    assert send(client, "192.0.2.2").status_code == 204
    assert send(back_end, "192.0.2.1").status_code == 204
    # Through one that hides them: each session has its own rate, and staff are told.
    assert [send(client, "", [search] * 2).status_code for _ in range(2)] == [204, 429]
    assert send(member(name="shopper"), "", [search] * 3).status_code == 204
    assert "X-Forwarded-For" in Problem.objects.get().message

    settings.RECFRAMEWORK = {"API_RATE": 1, "PROXIES": 1}
    for first, second in [
        ("192.0.2.9, 192.0.2.3", "192.0.2.8, 192.0.2.3:4000"),
        ("2001:db8::1", "2001:db8::2"),
    ]:
        assert [send(client, hops).status_code for hops in (first, second)] == [204, 429]


def test_a_site_closed_to_strangers_stays_closed(db, client, settings):
    closed = "django.contrib.auth.middleware.LoginRequiredMiddleware"
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, closed]
    assert client.get("/recs/lists/trending/").status_code == 302


ODD_SITE = """
import sys, django
from django.conf import settings
settings.configure(
    SECRET_KEY="tests", ALLOWED_HOSTS=["*"], ROOT_URLCONF="recframework.urls",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=[
        "django.contrib.auth", "django.contrib.contenttypes", "rest_framework", "recframework"
    ],
    REST_FRAMEWORK={
        "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"],
        "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.BasicAuthentication"],
        "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.NamespaceVersioning",
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.StaticHTMLRenderer"],
        "DEFAULT_PARSER_CLASSES": [], "ALLOWED_VERSIONS": ["v9"], "UNAUTHENTICATED_USER": None,
        "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.AnonRateThrottle"],
        "DEFAULT_THROTTLE_RATES": {"anon": "0/day"}, "NON_FIELD_ERRORS_KEY": "all",
        "EXCEPTION_HANDLER": "no.such.handler",
    },
)
django.setup()
import recframework.urls
assert not {"rest_framework.views", "scipy", "pydantic"} & set(sys.modules)
import recframework.api.reading, recframework.api.writing
assert not {"scipy", "sklearn", "recframework.sdk"} & set(sys.modules)
from django.core.management import call_command
from django.test import Client
call_command("migrate", verbosity=0)
client = Client()
assert client.get("/lists/for-you/?format=xml").json()["results"] == []
assert client.get("/audience/?item=1").status_code == 403
assert client.post("/events/", "1", "application/json").json()["errors"][0]["field"] is None
assert client.post("/counts/", {"seen": ["x"]}, "application/json").status_code == 204
assert client.get("/openapi.json").json()["servers"] == [{"url": "/"}]
assert "drf_spectacular" not in sys.modules
"""


@pytest.mark.slow
def test_a_bare_site_with_its_own_drf_settings():
    environment = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
    done = subprocess.run(
        [sys.executable, "-c", ODD_SITE], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "given", ["2024-05-01T12:00Z", "2024-05-01T14:00+02:00", "2024-05-01T21:00"]
)
def test_a_time_is_converted_on_a_site_without_time_zones(shop, member, settings, given):
    settings.USE_TZ, settings.TIME_ZONE = False, "Asia/Tokyo"
    event = {"kind": "like", "item": shop.product("Pot").pk, "user": "ann", "timestamp": given}
    assert post(member("add_interaction"), "events", event).status_code == 204
    assert recs.export_person("ann")["interactions"][0]["at"] == "2024-05-01T21:00:00"
