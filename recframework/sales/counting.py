"""Counts the cards that a browser says it has shown or clicked."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db import connections
from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from recframework import db
from recframework.core.keys import digest
from recframework.hosts import identity
from recframework.ingest import bulk, events, tracking
from recframework.models import Click, DailyCount, Item, Receipt, Visitor
from recframework.sales import tokens
from recframework.sales.report import day_of
from recframework.serving import config


def count(request: HttpRequest, address: str, seen: Sequence[str], clicked: Sequence[str]) -> None:
    """Count each genuine token once for this viewer. A card that was clicked was also seen."""
    shown = {token: card for token in {*seen, *clicked} if (card := tokens.read(token))}
    if not shown or tracking.is_automatic(request) or not identity.may_follow(request):
        return
    person = identity.identify(request, enrol=True)
    refusing = person and Visitor.objects.filter(digest=person.digest, opted_out=True).exists()
    if refusing or not config.current().tracking:
        return
    # Many people get the same tokens from a cached page, so a replay is one by the same viewer.
    browser = f"{address} {request.headers.get('User-Agent', '')}"
    viewer = salted_hmac(__name__, str(person or browser), algorithm="sha256").hexdigest()
    added: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    with db.atomic():
        for token, card in sorted(shown.items()):  # in one order, so that no two requests deadlock
            if _is_new(viewer, token, "seen"):
                added[card.placement, card.strategy]["impressions"] += 1
            if token in clicked and _is_new(viewer, token, "clicked"):
                added[card.placement, card.strategy]["clicks"] += 1
                if person:
                    _remember(person, card)
        for (placement, strategy), amounts in sorted(added.items()):
            _add(placement, strategy, amounts)


def _is_new(*report: str) -> bool:
    now = connections[db.alias()].ops.adapt_datetimefield_value(timezone.now())
    return bool(bulk.insert(Receipt, "digest at", [(digest(*report), now)]))


def _remember(person: identity.Person, card: tokens.Shown) -> None:
    if item := Item.objects.filter(ref_digest=card.ref_digest, retired=False).only("pk").first():
        Click.objects.create(
            visitor_id=events.visitor_ids({person.digest: person})[person.digest],
            item_id=item.pk,
            placement=card.placement,
            strategy=card.strategy,
        )


def _add(placement: str, strategy: str, amounts: Counter[str]) -> None:
    names = {"day": day_of(timezone.now()), "placement": placement, "strategy": strategy}
    row = DailyCount.objects.filter(**names)
    more = {name: F(name) + amount for name, amount in amounts.items()}
    if not row.update(**more):
        DailyCount.objects.bulk_create([DailyCount(**names)], ignore_conflicts=True)
        row.update(**more)
