"""What holds for every page."""

import os
import subprocess
import sys

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from recframework.core.keys import digest
from recframework.models import (
    Control,
    DailyCount,
    Facet,
    Interaction,
    Item,
    Placement,
    Problem,
    Retention,
    Rule,
    Run,
    Strategy,
    Visitor,
)
from tests.admin.conftest import build, item, text
from tests.host.models import Brand
from tests.shops import manage

MARKUP = '<i onclick="x">{0}%s</i>'


@pytest.fixture
def urls(boss, goods):
    """Every URL of ours in the admin, for an object that exists."""
    Facet.objects.create(name="brand")
    Retention.objects.create(kind="view", days=30)
    Rule.objects.create(name="No tea", action="block", target=item(goods.tea))
    Run.objects.create(kind="backtest", options={"placement": 0})
    manage("recs_experiment", "start", "holdout", "--site-wide")
    found = []
    for model in apps.get_app_config("recframework").get_models():
        if admin.site.is_registered(model):
            runs = {"run": {"kind": "full"}, "evaluation": {"kind": "backtest"}}
            obj = model.objects.filter(**runs.get(model._meta.model_name, {})).first()
            for pattern in filter(lambda each: each.name, admin.site.get_model_admin(model).urls):
                args = [obj.pk] if pattern.pattern.converters else []
                found.append(reverse(f"admin:{pattern.name}", args=args))
    return found


def writes(queries):
    return [q["sql"] for q in queries if q["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]


def test_staff_without_permissions_reach_nothing(urls, staff):
    client = staff().client
    assert len(urls) > 70
    for url in urls:
        statuses = {client.get(url).status_code, client.post(url).status_code}
        assert 403 in statuses, url
        assert statuses <= {403, 405}, url


def test_every_page_opens_and_no_get_changes_anything(urls, boss):
    with CaptureQueriesContext(connection) as queries:
        statuses = {url: boss.client.get(url).status_code for url in urls}
    assert not {url for url, status in statuses.items() if status not in (200, 302, 403, 405)}
    assert list(statuses.values()).count(200) > 45
    assert not writes(queries)


def test_who_may_only_look_changes_nothing(urls, staff):
    models = apps.get_app_config("recframework").get_models()
    viewer = staff(*(f"view_{model._meta.model_name}" for model in models))
    for url in urls:
        assert viewer.client.get(url).status_code in (200, 302, 403, 405), url
    with CaptureQueriesContext(connection) as queries:
        for url in urls:
            viewer.client.post(url, {"post": "yes"})
    assert all("django_admin_log" in sql for sql in writes(queries))  # an export is logged


def test_personal_data_has_permissions_of_its_own(goods, staff):
    person = Visitor.objects.first()
    merchandiser = staff("view_preview", "view_overview", "view_item", "view_interaction")
    assert "Person" not in merchandiser.read("preview/")
    assert merchandiser.get("preview/", person=person.pk).status_code == 403
    for path in ("visitor/", "visitor/suggest/", "interaction/", "audience/"):
        assert merchandiser.get(path).status_code == 403


def test_the_menu_leads_with_the_overview_and_groups_the_rest_by_job(boss):
    assert [
        [str(m["name"]) for m in app["models"]] for app in boss.get("").context["app_list"]
    ] == [
        ["Overview", "Preview", "Placements", "Rules"],
        ["What sells", "Experiments", "Evaluations"],
        ["Strategies", "Feature extractors", "Builds", "Settings"],
        ["Items", "People", "Interactions", "Audiences"],
    ]


def test_text_stays_text(boss, goods, shop):
    brand = Brand.objects.create(name=MARKUP)
    for product in (goods.teapot, goods.tea):
        product.name, product.brand = MARKUP, brand
        product.save()
    build()
    tea, person = item(goods.tea), item(goods.tea).interactions.first().visitor
    Interaction.objects.create(visitor=person, kind="search", query=MARKUP)
    Rule.objects.create(name=MARKUP, action="boost", attribute="brand", value=MARKUP)
    DailyCount.objects.create(day=timezone.now(), placement=MARKUP, strategy=MARKUP, impressions=1)
    Problem.objects.create(digest=1, doing=MARKUP, message=MARKUP, at=timezone.now())
    placement = Placement.objects.get(name="cart").pk
    for path, query in {
        "overview/": {},
        "rule/": {},
        "item/": {},
        "extractor/": {},
        "dailycount/": {},
        "interaction/": {},
        f"item/{tea.pk}/change/": {},
        f"visitor/{person.pk}/change/": {},
        f"placement/{placement}/change/": {},
        "preview/": {"placement": placement, "items": tea.pk, "missing": tea.pk},
        "audience/": {"item": tea.pk},
    }.items():
        response = boss.get(path, **query)
        assert "<i onclick" not in response.text, path
        assert MARKUP in text(response), path


def test_lists_make_as_many_queries_for_many_rows(boss, goods):
    def counts():
        found = {}
        for name in ("overview", "item", "visitor", "interaction", "rule", "run", "strategy"):
            with CaptureQueriesContext(connection) as queries:
                boss.read(f"{name}/")
            found[name] = len(queries)
        return found

    def add(n):
        thing = Item.objects.create(digest=n, ref_digest=n, key=n, object_id=n)
        person = Visitor.objects.create(digest=digest("user", n + 900), kind="user", key=n + 900)
        Interaction.objects.create(visitor=person, item=thing, kind="view")
        Rule.objects.create(name=n, action="pin", item=thing, target=thing)
        Run.objects.create(kind="trial", status="done")
        Strategy.objects.create(name=f"s{n}", plugin="content")

    add(0)
    counts()  # fills caches
    few = counts()
    for n in range(1, 15):
        add(n)
    counts()
    assert counts() == few


def test_only_an_imported_item_that_no_rule_names_can_be_deleted(boss, goods):
    assert boss.post(f"item/{item(goods.teapot).pk}/delete/", post="yes").status_code == 403
    loose = Item.objects.create(digest=1, ref_digest=1, key="a", object_id="a")
    loose.interactions.create(visitor=Visitor.objects.first(), kind="purchase")
    rule = Rule.objects.create(name="No", action="block", target=loose)
    assert boss.post(f"item/{loose.pk}/delete/", post="yes").status_code == 403
    rule.delete()
    shown = boss.read(f"item/{loose.pk}/delete/")
    assert "Interactions: 1" in shown
    assert "purchase" not in shown
    boss.post(f"item/{loose.pk}/delete/", post="yes")
    assert not Interaction.objects.filter(item=loose.pk).exists()


def test_the_build_on_show_cannot_be_deleted(boss):
    assert boss.post(f"run/{Control.get().published_id}/delete/", post="yes").status_code == 403
    spent = Run.objects.create(kind="trial", status="failed")
    spent.tasks.create(stage="read", label="read")
    boss.post(f"run/{spent.pk}/delete/", post="yes")
    assert not Run.objects.filter(pk=spent.pk).exists()


def test_a_button_leads_back_only_to_this_site(boss):
    response = boss.client.post("/admin/recframework/run/resume/", {"next": "//example.com/"})
    assert response.url == "/admin/recframework/run/"


def test_starting_up_imports_no_engine():
    code = (
        "import sys, django; django.setup(); assert 'recframework.admin' in sys.modules\n"
        "print(*{'scipy', 'pydantic', 'recframework.sdk', 'numpy'} & {*sys.modules})"
    )
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    assert not subprocess.check_output([sys.executable, "-c", code], env=env).strip()
