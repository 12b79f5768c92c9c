"""Our pages in the admin's menu: the Overview first, and the rest grouped by job."""

from typing import Any

from django.contrib.admin import AdminSite
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

GROUPS = [
    (_("Recommendations"), "Overview Preview Placement Rule"),
    (_("Recommendations: results"), "DailyCount Experiment Evaluation"),
    (_("Recommendations: tuning"), "Strategy Extractor Facet Run Control Retention"),
    (_("Recommendations: data"), "Item Visitor Interaction Audience"),
]


def arrange(site: AdminSite) -> None:
    """Django sorts each app's pages by name, and lets only the site say otherwise."""
    usual = site.get_app_list

    def get_app_list(request: HttpRequest, *args: Any, **kwargs: Any) -> list[Any]:
        return [group for app in usual(request, *args, **kwargs) for group in _groups(app)]

    site.get_app_list = get_app_list  # type: ignore[method-assign]


def _groups(app: dict[str, Any]) -> list[dict[str, Any]]:
    if app.get("app_label") != "recframework":
        return [app]
    left = {model["object_name"]: model for model in app["models"]}
    groups: list[Any] = [
        app | {"name": title, "models": [left.pop(name) for name in names.split() if name in left]}
        for title, names in GROUPS
    ]
    groups[-1]["models"] += left.values()  # that the site has registered itself
    return [group for group in groups if group["models"]]
