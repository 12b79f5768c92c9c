"""Counts the cards that a browser says it has shown or clicked."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone

from recframework import db
from recframework.core.keys import digest
from recframework.db import bulk
from recframework.hosts import addresses, identity
from recframework.hosts.following import is_automatic
from recframework.hosts.hashing import keyed_hash
from recframework.hosts.identity import Person
from recframework.ingest import events
from recframework.models import Click, DailyCount, Item, Participant, Receipt, Visitor
from recframework.sales import tokens
from recframework.sales.report import day_of
from recframework.sales.tokens import Shown
from recframework.serving import config

BROWSERS = 64  # that one address counts as at most, whatever user agents it claims


def count(request: HttpRequest, seen: Sequence[str], clicked: Sequence[str]) -> None:
    """Count what a request reports, if its tokens are genuine and we may follow it."""
    cards = [{card for card in map(tokens.read, own) if card} for own in (seen, clicked)]
    if not any(cards) or is_automatic(request) or not identity.may_follow(request):
        return
    agent = digest(request.headers.get("User-Agent")) % BROWSERS
    record(identity.identify(request, enrol=True) or f"{addresses.client(request)} {agent}", *cards)


def record(viewer: Person | str, seen: set[Shown], clicked: set[Shown]) -> None:
    """A viewer counts once a day for a product and placement, however many lists they fetch.
    A card that was clicked was also seen."""
    person = viewer if isinstance(viewer, Person) else None
    refusing = person and Visitor.objects.filter(digest=person.digest, opted_out=True).exists()
    if refusing or not config.current().tracking:
        return
    hashed = keyed_hash(str(viewer))
    added: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    with db.atomic():
        for card in sorted(seen | clicked):  # in one order, so that no two requests deadlock
            if _is_new(hashed, card, "seen"):
                added[card.placement, card.strategy]["impressions"] += 1
            if card in clicked and _is_new(hashed, card, "clicked"):
                added[card.placement, card.strategy]["clicks"] += 1
                if person:
                    _remember(person, card)
        for (placement, strategy), amounts in sorted(added.items()):
            _add(placement, strategy, amounts)


def _is_new(viewer: str, card: Shown, what: str) -> bool:
    receipt = digest(viewer, card.placement, card.ref_digest, card.day, what)
    return bool(bulk.insert(Receipt, "digest at", [(receipt, bulk.adapted(timezone.now()))]))


def _remember(person: Person, card: Shown) -> None:
    if item := Item.objects.filter(ref_digest=card.ref_digest, retired=False).only("pk").first():
        Click.objects.create(
            visitor_id=events.visitor_ids({person.digest: person})[person.digest],
            item_id=item.pk,
            placement=card.placement,
            strategy=card.strategy,
        )
    if splits := config.current().splits_of(card.placement):
        entered = Participant.objects.filter(experiment__in=[split.id for split in splits])
        entered.filter(person=person.digest).update(clicks=F("clicks") + 1)


def _add(placement: str, strategy: str, amounts: Counter[str]) -> None:
    names = {"day": day_of(timezone.now()), "placement": placement, "strategy": strategy}
    row = DailyCount.objects.filter(**names)
    more = {name: F(name) + amount for name, amount in amounts.items()}
    if not row.update(**more):
        DailyCount.objects.bulk_create([DailyCount(**names)], ignore_conflicts=True)
        row.update(**more)
