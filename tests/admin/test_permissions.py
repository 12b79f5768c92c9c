"""Every page against every permission, from one table."""

import html
import re

import pytest
from django.contrib.auth.models import Permission

from tests.admin.test_safety import urls  # noqa: F401

pytestmark = pytest.mark.slow


def usual(model):
    """Django's own rules, for a model that staff edit."""
    seen = f"view_{model} change_{model}"
    pages = {"": seen, "1/change/": seen, "1/history/": seen}
    pages |= {"add/": f"add_{model}", "1/delete/": f"delete_{model}"}
    return {f"{model}/{page}": who for page, who in pages.items()}


def records(model, who):
    return {f"{model}/{page}": who for page in ("", "1/change/", "1/history/")}


# Any one of these permissions opens the page. No single one opens any other.
OPENED_BY = {
    "overview/": "view_overview",
    "preview/": "view_preview",
    "dailycount/": "view_dailycount",
    "audience/": "view_audience",
    **usual("placement"),
    **usual("rule"),
    **usual("strategy"),
    **usual("extractor"),
    **usual("facet"),
    "facet/": "view_facet change_facet view_extractor change_extractor",
    **usual("retention"),
    **records("retention", "view_retention add_retention change_retention delete_retention"),
    **records("control", "view_control change_control"),
    **records("item", "view_item"),
    "item/health/": "view_item",
    **records("run", "view_run add_run change_run"),
    **records("evaluation", "view_evaluation add_evaluation"),
    "evaluation/add/": "add_evaluation",
    **records("experiment", "view_experiment add_experiment change_experiment"),
    "experiment/add/": "add_experiment",
    **records("visitor", "view_visitor"),
    "visitor/suggest/": "view_visitor",
    "visitor/1/delete/": "delete_visitor",
    "interaction/": "view_visitor",
    "interaction/1/change/": "view_visitor",
}
LINK = r'href="(/admin/recframework/\w[^"]*)"'
# What the manual names, and must therefore lead somewhere from the menu.
IN_THE_MENU = {"add_run", "add_evaluation", "add_experiment", "view_retention", "change_retention"}


def test_every_page_against_every_permission(urls, staff):  # noqa: F811
    client, found, dead = staff().client, {}, []
    names = Permission.objects.filter(content_type__app_label="recframework")
    # Only the permissions of models that have pages can make a difference.
    models = {url.split("/")[3] for url in urls}
    for permission in (each for each in names if each.content_type.model in models):
        client.user.user_permissions.set([permission])
        name, links = permission.codename, set()
        for url in ["/admin/", *urls]:
            if (response := client.get(url, follow=True)).status_code == 200:
                page = re.sub(r"\d+", "1", url.removeprefix("/admin/recframework/"))
                found.setdefault(page, set()).add(name)
                if "delete_confirmation" not in str(getattr(response, "template_name", "")):
                    links.update(re.findall(LINK, response.text))  # those are Django's own
                assert name == "view_visitor" or "shopper0" not in response.text, (name, url)
                assert url != "/admin/" or links or name not in IN_THE_MENU, name
        dead += [
            (name, link) for link in links if client.get(html.unescape(link)).status_code > 302
        ]
    # Django links a read-only relation whoever looks.
    assert {(name, link.split("/")[3]) for name, link in dead} == {
        ("view_placement", "strategy"),
        ("view_rule", "item"),
    }
    del found["/admin/"]
    assert found == {page: set(who.split()) for page, who in OPENED_BY.items()}
