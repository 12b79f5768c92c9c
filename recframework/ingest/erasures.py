"""The marks that erased people and orders leave, which keep their past from being loaded again."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from django.utils import timezone

from recframework import db
from recframework.core.keys import digest
from recframework.db import bulk
from recframework.hosts import registry
from recframework.models import Erasure, TableSize

Order = tuple[str, str]  # a Source's label and a basket, or its table and a record


def mark(people: Iterable[int], orders: Collection[Order]) -> None:
    """An order has its own mark, since it outlives a deleted user as a guest's would."""
    marks, now = sorted({*people, *(digest("order", *order) for order in orders)}), timezone.now()
    for chunk in db.chunks(marks):
        Erasure.objects.filter(digest__in=chunk).update(at=now)
    Erasure.objects.bulk_create([Erasure(digest=d, at=now) for d in marks], ignore_conflicts=True)
    labels = [TableSize(name=label) for label in {label for label, _ in orders} if ":" in label]
    TableSize.objects.bulk_create(labels, ignore_conflicts=True)  # for `_labels`


def find(digests: Collection[int]) -> dict[Any, Any]:
    """When each of these was last erased."""
    return {who: bulk.loaded(at) for who, (at,) in bulk.find(Erasure, "at", digests).items()}


def of_orders(label: str, orders: Collection[tuple[str, Any]]) -> dict[Any, Any]:
    """When each of these baskets of a Source, with its record, was last erased."""
    if not (orders and (source := registry.sources.get(label))):
        return {}
    known = _labels(label)
    names = {
        order: [
            digest("order", source.table, order[1]),
            *(digest("order", k, order[0]) for k in known),
        ]
        for order in orders
    }
    found = find({name for own in names.values() for name in own})
    times = (
        (order, [found[name] for name in own if name in found]) for order, own in names.items()
    )
    return {order: max(own) for order, own in times if own}


def cover(at: datetime | None, marks: Iterable[datetime | None]) -> bool:
    """Whether an event is part of what was erased at these times, and not a later one."""
    return not (at and max(filter(None, marks)) < at <= timezone.now())


def _labels(label: str) -> set[str]:
    """Every label that a Source has had, whether its class or its model was renamed."""
    model, name = label.split(":")
    known = TableSize.objects.values_list("name", flat=True)
    former = (other for other in known if other not in registry.sources)
    return {label, *(f for f in former if f.startswith(f"{model}:") or f.endswith(f":{name}"))}
