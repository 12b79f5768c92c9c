"""`include("recframework.urls")`: the REST API, click counting and private fragments."""

from collections.abc import Callable
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils.module_loading import import_string
from django.views.decorators.csrf import csrf_exempt

from recframework.widgets.views import fragment


def api(name: str) -> Callable[..., HttpResponse]:
    """Import a view on first use: DRF is slow to import, and many processes never need it."""
    load = cache(lambda: import_string(f"recframework.api.{name}").as_view())

    @csrf_exempt  # the base view has checks of its own
    def view(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        return load()(request, **kwargs)

    return view


app_name = "recframework"
urlpatterns = [
    path("lists/<slug:placement>/", api("reading.ListView"), name="list"),
    path("rank/", api("reading.RankView"), name="rank"),
    path("audience/", api("reading.AudienceView"), name="audience"),
    path("openapi.json", api("reading.SchemaView"), name="schema"),
    path("events/", api("writing.EventsView"), name="events"),
    path("visitors/", api("writing.VisitorsView"), name="visitors"),
    path("items/", api("writing.ItemsView"), name="items"),
    path("counts/", api("writing.CountsView"), name="counts"),
    path("fragment/", fragment, name="fragment"),
]
