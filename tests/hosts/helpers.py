from datetime import date

from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.backends.cache import SessionStore
from django.test import RequestFactory

import recframework as recs
from recframework.hosts.products import item_ref
from recframework.models import Interaction, Item
from recframework.sales import counting, tokens
from recframework.sales.report import totals


class Everything(recs.Catalog):
    def visible(self, queryset, request):
        return queryset


class Reviews(recs.Source):
    kind = "rating"
    item, user, value = "product", "author", "stars"


def visit(user=None, session=None, method="get", address="127.0.0.1", **headers):
    """A request from a browser to which the site has given a session."""
    request = getattr(RequestFactory(), method)("/", headers=headers, REMOTE_ADDR=address)
    request.user = user or AnonymousUser()
    request.session = SessionStore(session)
    if session is None:
        request.session.create()
    request.COOKIES["sessionid"] = request.session.session_key
    return request


def history(*names):
    """Each stored event's item title, or its named fields."""
    return list(
        Interaction.objects.order_by("pk").values_list(
            *names or ["item__title"], flat=not names[1:]
        )
    )


def attributes(title):
    return sorted(Item.objects.get(title=title).attributes.values_list("name", "value"))


def titles(results):
    return [result.title for result in results]


def did(who=None, kind="purchase", **options):
    """The titles in a person's export."""
    events = recs.export_person(who, **options)["interactions"]
    return sorted(event["title"] or event["query"] for event in events if event["kind"] == kind)


def click(request, product):
    counting.count(request, [], [tokens.issue("cart", "also-bought", item_ref(product))])


def revenue():
    return sum(total.revenue for total in totals(date(2000, 1, 1), date(2200, 1, 1)))
