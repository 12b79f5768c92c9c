"""Lists, rankings, audiences and the schema."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import orjson
from django.http import HttpResponse
from django.utils.encoding import escape_uri_path
from django.utils.translation import gettext as _
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.request import Request

import recframework as recs
from recframework import db
from recframework.api import inputs, names
from recframework.api.base import View, answer
from recframework.core.keys import make_ref, split_ref
from recframework.hosts import identity, registry
from recframework.hosts.products import ids_by_ref
from recframework.serving.arguments import UnknownPerson
from recframework.widgets.card import Card

SCHEMA = Path(__file__).with_name("openapi.json")
KEYS_PER_REQUEST = 100  # what a larger ranking is charged by


class PersonalView(View):
    permission = "recframework.view_visitor"

    def person(self, query: dict[str, Any]) -> Any:
        """Whose list a back end asks for. None leaves it to the request."""
        for field in query.keys() & inputs.PERSON_FIELDS:
            self.require(self.permission, field)
            # Nobody has the empty key, so a stranger gets the fallback and not the caller's list.
            return names.people(field, {query[field]}).get(query[field], "")
        return None

    def ask(
        self, function: Any, subject: Any, query: dict[str, Any], **more: Any
    ) -> dict[str, Any]:
        paging = {name: query[name] for name in ("n", "offset") if name in query}
        try:
            results = function(
                subject, request=self.http, user=self.person(query), **paging, **more
            )
        except recs.UnknownPlacement as error:
            raise NotFound({"placement": str(error)}) from None
        except UnknownPerson:
            message = _("This site has no imported people. Give account or customer.")
            raise ValidationError({"user": message}) from None
        cards = [_card(Card(result, results.placement), query.get("tokens")) for result in results]
        about = {"placement": results.placement, "heading": str(results.heading)}
        return about | {"results": cards} | ({"arm": results.arm} if results.arm else {})


class ListView(PersonalView):
    def get(self, request: Request, placement: str) -> HttpResponse:
        query = inputs.ListQuery.read(request.query_params)
        question: dict[str, Any] = {}
        if placement == "cart":
            question["items"] = []
        if keys := query.get("item"):
            shown = names.products(query, keys, self.http, self.person(query))
            question["items"] = [shown[key] for key in keys if key in shown]
            # A product's page is the same for everyone, and a cart is not.
            if len(keys) == 1 and placement != "cart":
                question["item"] = next(iter(question.pop("items")), None)
        if keys := query.get("exclude"):
            question["exclude"] = [
                SimpleNamespace(ref=ref) for ref in names.refs(query["catalog"], keys).values()
            ]
        if filters := query.get("filter"):
            question["within"] = names.selection(filters)
        # Where the site tells the scope from the request, a caller cannot choose another.
        if "scope" in query and all(
            catalog.scope_for(self.http) is None for catalog in registry.catalogs.values()
        ):
            question["scope"] = query["scope"]
        return answer(self.ask(recs.recommend, placement, query, **question))


class RankView(PersonalView):
    """A POST, since a category's keys do not fit in a URL. It changes nothing."""

    def post(self, request: Request) -> HttpResponse:
        query = inputs.RankSerializer.read(self.body())
        keys = list(dict.fromkeys(query["items"]))
        self.charge(len(keys) // KEYS_PER_REQUEST)
        shown, person = dict[str, Any](), self.person(query)
        for chunk in db.chunks(keys):
            shown |= names.products(query, chunk, self.http, person, shown=True)
        options = {name: query[name] for name in ("keep_order", "placement") if name in query}
        ranked = self.ask(recs.rank, [shown[key] for key in keys if key in shown], query, **options)
        return answer(ranked | {"count": len(set(shown.values()))})


class AudienceView(View):
    permission = "recframework.view_audience"

    def get(self, request: Request) -> HttpResponse:
        self.require(self.permission)
        query = inputs.AudienceQuery.read(request.query_params)
        # Not through `visible`: audiences are wanted before a launch.
        key = names.object_ids(query["catalog"], [query["item"]]).get(query["item"], "")
        item: Any = SimpleNamespace(ref=make_ref(query["catalog"], key))
        host = registry.catalogs.get(query["catalog"])
        if host:
            item = host.objects().filter(pk__in=host.pks([key])).first()
        if not (item if host else ids_by_ref([item.ref])):
            raise NotFound({"item": _("No item has this key.")})
        people = list(map(_member, recs.audience(item, query.get("m", 100))))
        return answer({"results": people})


class SchemaView(View):
    def get(self, request: Request) -> HttpResponse:
        mount = escape_uri_path(request.path.rpartition("/")[0]) or "/"
        return answer(orjson.loads(SCHEMA.read_bytes()) | {"servers": [{"url": mount}]})


def _member(member: Any) -> dict[str, Any]:
    person = identity.identify(member.user)
    return {
        "user": None if person else member.key,
        "account": person.key if person and person.kind == identity.USER else None,
        "customer": member.key if person and registry.customers() else None,
        "score": float(member.score),
        "reason": str(member.reason),
    }


def _card(card: Card, with_token: bool | None) -> dict[str, Any]:
    """No score: it can be a sales figure."""
    label, object_id = split_ref(card.result.ref)
    return {
        "key": card.result.key,
        "catalog": label,
        "pk": object_id if label else None,
        "title": card.title,
        "url": card.url,
        "image": card.image,
        "price": None if card.price is None else str(card.price),
        "reason": str(card.reason),
        "strategy": card.result.strategy,
    } | ({"token": card.token} if with_token else {})
