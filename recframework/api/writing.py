"""Events, item upserts, and the counts of what was seen and clicked."""

from dataclasses import asdict
from typing import Any

from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request

import recframework as recs
from recframework import db
from recframework.api import inputs, names
from recframework.api.base import View, answer
from recframework.core.kinds import OWN
from recframework.hosts import identity
from recframework.hosts.failsoft import failsoft
from recframework.hosts.products import ids_by_key
from recframework.ingest import duplicates, items
from recframework.ingest.catalogs import synced_ids
from recframework.ingest.events import Event, EventWriter
from recframework.ingest.html import to_text
from recframework.models import Interaction, Item
from recframework.sales import counting
from recframework.serving import config

Batch = dict[str, dict[str, Any]]  # by the prefix that names each entry in an error

MAX_OWN_EVENTS = 50
OWN_FIELDS = {"kind", "item", "catalog", "query"}
TOKENS_PER_REQUEST = 10  # what a larger report is charged by


class EventsView(View):
    permission = "recframework.add_interaction"

    def post(self, request: Request) -> HttpResponse:
        body = self.body()
        if isinstance(body, list):
            if len(body) > MAX_OWN_EVENTS and not self.has(self.permission):
                raise ValidationError(_("A batch holds at most %d entries.") % MAX_OWN_EVENTS)
            self.charge(len(body[1:]))
        batch = inputs.EventSerializer.read_batch(body)
        beyond_own = (
            prefix + field
            for prefix, event in batch.items()
            for field in event
            if field not in OWN_FIELDS or (field == "kind" and event[field] not in OWN)
        )
        if field := next(beyond_own, None):
            self.require(self.permission, field)
            _store(_events(batch))
        else:
            for event in batch.values():
                self.track(event)
        return HttpResponse(status=204)

    def track(self, event: dict[str, Any]) -> None:
        """The caller's own. The answer never says what was dropped: that would tell what exists."""
        item = None
        if key := event.get("item"):
            item = names.products(event, [key], self.http).get(key)
            if item is None:
                return
        recs.track(self.http, item, event["kind"], query=event.get("query", ""))


class VisitorsView(View):
    for_apps = True

    def post(self, request: Request) -> HttpResponse:
        return answer({"visitor": identity.new_app_visitor()})


class ItemsView(View):
    permission = "recframework.change_item"

    def post(self, request: Request) -> HttpResponse:
        self.require("recframework.add_item")
        self.require(self.permission)
        batch = inputs.ItemSerializer.read_batch(self.body())
        ids = ids_by_key(entry["item"] for entry in batch.values())
        hosted = Item.objects.exclude(catalog="").in_bulk(list(ids.values()))
        records = []
        for prefix, entry in batch.items():
            key = entry.pop("item")
            if ids.get(key) in hosted:
                message = _("One of the site's own products has this key; edit it there.")
                raise ValidationError({f"{prefix}item": message})
            entry["description"] = to_text(entry.get("description", ""))
            records.append(items.ItemRecord(key, **entry))
        with db.atomic():
            counts = asdict(items.write_items(records))
        return answer({name: counts[name] for name in ("added", "changed", "unchanged")})


class CountsView(View):
    def post(self, request: Request) -> HttpResponse:
        report = inputs.CountsSerializer.read(self.body())
        seen, clicked = report.get("seen", []), report.get("clicked", [])
        self.charge(len(seen + clicked) // TOKENS_PER_REQUEST)
        self.perform_authentication(request)
        with failsoft("counting impressions and clicks"):
            counting.count(self.http, seen, clicked)
        return HttpResponse(status=204)


def _events(batch: Batch) -> list[Event]:
    """A back end's events, or an error for each that names something unknown."""
    refs = _refs([entry for entry in batch.values() if "item" in entry])
    ids = synced_ids(set(refs.values()))
    people = {
        field: names.people(field, {e[field] for e in batch.values() if field in e})
        for field in inputs.PERSON_FIELDS
    }
    now = timezone.now()
    events, errors = [], {}
    for prefix, entry in batch.items():
        item_id = ids.get(refs.get(_naming(entry), ""))
        field = next((field for field in people if field in entry), None)
        person = identity.identify(people[field].get(entry[field])) if field else None
        if "item" in entry and not item_id:
            errors[f"{prefix}item"] = _("No item has this key.")
        if field and not person:
            unknown = _("No user has this key."), _("No customer has this key.")
            errors[prefix + field] = unknown[field == "customer"]
        elif not (person or "basket" in entry):
            errors[f"{prefix}user"] = _("Give user, account, customer or basket.")
        details = {n: entry[n] for n in ("value", "amount", "query", "basket") if n in entry}
        events.append(Event(person, item_id, entry["kind"], entry.get("timestamp", now), **details))
    if errors:
        raise ValidationError(errors)
    return events


def _naming(entry: dict[str, Any]) -> tuple[Any, ...]:
    return entry.get("catalog"), entry.get("item")


def _refs(entries: list[dict[str, Any]]) -> dict[tuple[Any, ...], str]:
    found: dict[tuple[Any, ...], str] = {}
    for catalog in {entry["catalog"] for entry in entries}:
        keys = [entry["item"] for entry in entries if entry["catalog"] == catalog]
        found |= {(catalog, key): ref for key, ref in names.refs(catalog, keys).items()}
    return found


def _store(events: list[Event]) -> None:
    """Unlike `recs.track`, a failure raises: the caller must know to send them again."""
    if not config.current().tracking:
        return
    with db.atomic():
        (writer := EventWriter()).write(events, Interaction.TRACKED)
        duplicates.link(writer.stored)
