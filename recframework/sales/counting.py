"""Counts the cards that a browser says it has shown or clicked."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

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
from recframework.hosts.products import ids_by_ref
from recframework.ingest import events
from recframework.models import Click, DailyCount, Exposure, Item, Participant, Receipt, Visitor
from recframework.sales import tokens
from recframework.sales.report import day_of
from recframework.sales.tokens import Shown
from recframework.serving import config

BROWSERS = 64  # that one address counts as at most, whatever they say of themselves


def count(request: HttpRequest, seen: Sequence[str], clicked: Sequence[str]) -> None:
    """Count what a request reports, if its tokens are genuine and we may follow it. A card on
    a page that was clicked was also seen."""
    cards = [{card for card in map(tokens.read, own) if card} for own in (seen, clicked)]
    if not any(cards) or is_automatic(request) or not identity.may_follow(request):
        return
    shown, chosen = cards
    if on_pages := {card for card in shown | chosen if not card.reader}:
        agent = digest(request.headers.get("User-Agent"), addresses.alleged(request)) % BROWSERS
        viewer = identity.identify(request, enrol=True) or f"{addresses.client(request)} {agent}"
        _record(viewer, on_pages, chosen & on_pages)
    for card in chosen - on_pages:  # a mail's link names its reader, whatever device they use
        if reader := identity.identify(Visitor.objects.filter(pk=card.reader).first()):
            _record(reader, set(), {card})


def count_sent(placement: str, sent: list[tuple[int, str, str]]) -> None:
    """Each reader's Visitor, with the strategy and the product. A sent card is an impression."""
    with db.atomic():
        for strategy, cards in sorted(Counter(strategy for _, strategy, _ in sent).items()):
            _add(placement, strategy, Counter(impressions=cards))
        if any(slot.placement.rest_days for slot in config.current().placements.values()):
            items, now = ids_by_ref({ref for *_, ref in sent}), bulk.adapted(timezone.now())
            left = set(
                Visitor.objects.filter(pk__in={row[0] for row in sent}).values_list("pk", flat=True)
            )
            rows = [
                (who, items[ref], placement, True, now)
                for who, _, ref in sent
                if who in left and ref in items
            ]
            bulk.insert(Exposure, "visitor_id item_id placement sent at", rows)


def _record(viewer: Person | str, seen: set[Shown], clicked: set[Shown]) -> None:
    """A viewer counts once a day for a product and placement, however many lists they fetch."""
    person = viewer if isinstance(viewer, Person) else None
    refusing = person and Visitor.objects.filter(digest=person.digest, opted_out=True).exists()
    if refusing or not (served := config.current()).tracking:
        return
    hashed = keyed_hash(str(viewer))
    added: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    with db.atomic():
        for card in sorted(seen | clicked):  # in one order, so that no two requests deadlock
            slot = served.placements.get(card.placement)
            rests = bool(slot and slot.placement.rest_after)
            if card in seen and _is_new(hashed, card, "seen"):
                added[card.placement, card.strategy]["impressions"] += 1
                if person and rests and (row := _row(person, card)):
                    Exposure.objects.create(**row, sent=False)
            if card in clicked and _is_new(hashed, card, "clicked"):
                added[card.placement, card.strategy]["clicks"] += 1
                if person and (row := _row(person, card)):
                    Click.objects.create(**row, strategy=card.strategy)
                    if rests:
                        Exposure.objects.filter(**row, sent=False).delete()
                if person and (splits := served.splits_of(card.placement)):
                    entered = Participant.objects.filter(experiment__in=[s.id for s in splits])
                    entered.filter(person=person.digest).update(clicks=F("clicks") + 1)
        for (placement, strategy), amounts in sorted(added.items()):
            _add(placement, strategy, amounts)


def _is_new(viewer: str, card: Shown, what: str) -> bool:
    receipt = digest(viewer, card.placement, card.ref_digest, card.day, what)
    # Dated so that it is kept for as long as its token counts.
    at = timezone.now() + (tokens.MAIL_LIFETIME if card.reader else timedelta())
    return bool(bulk.insert(Receipt, "digest at", [(receipt, bulk.adapted(at))]))


def _row(person: Person, card: Shown) -> dict[str, Any] | None:
    """Who, what and where; None if the product has gone."""
    if not (
        item := Item.objects.filter(ref_digest=card.ref_digest, retired=False).only("pk").first()
    ):
        return None
    visitor_id = events.visitor_ids({person.digest: person})[person.digest]
    return {"visitor_id": visitor_id, "item_id": item.pk, "placement": card.placement}


def _add(placement: str, strategy: str, amounts: Counter[str]) -> None:
    names = {"day": day_of(timezone.now()), "placement": placement, "strategy": strategy}
    row = DailyCount.objects.filter(**names)
    more = {name: F(name) + amount for name, amount in amounts.items()}
    if not row.update(**more):
        DailyCount.objects.bulk_create([DailyCount(**names)], ignore_conflicts=True)
        row.update(**more)
