"""A variant that passes from one product to another takes its imported history along."""

from collections.abc import Collection, Iterator

from django.db.models import Q

from recframework import db
from recframework.files.item_keys import Renamed
from recframework.hosts.products import ids_by_key
from recframework.ingest.events import Event
from recframework.ingest.imported import joined_with_stored, stored_events
from recframework.ingest.loads import Load
from recframework.models import OtherKey


def move_history(owners: dict[str, str], renamed: dict[str, Renamed], load: Load | None) -> int:
    """Given the key of each variant's product, and the items that only change their key. Returns
    how many events move, and with no `load` only counts them."""
    moving = list(_moving(owners, {item.pk for item in renamed.values()}))
    if load and moving:
        ids = ids_by_key(owner for *_, owner in moving)
        ids |= {key: item.pk for key, item in renamed.items()}
        moved = (event._replace(item_id=ids[owner]) for _, event, owner in moving)
        leaving = [pk for pk, *_ in moving]
        joined = joined_with_stored(moved, leaving=set(leaving))
        load.defer_deleting(leaving)  # first, as two products may have swapped variants
        load.defer_events(joined)
    return len(moving)


def _moving(owners: dict[str, str], renamed: Collection[int]) -> Iterator[tuple[int, Event, str]]:
    """Each event whose variants have all left its product, with its id and its new product."""
    stored = OtherKey.objects.values_list("key", "item", "item__key").iterator()
    losers = {pk: own for key, pk, own in stored if owners.get(key, own) != own}
    # A return was weighed against this product's sales, and must not undo another's.
    named = Q(variants__isnull=False) & ~Q(kind="return")
    for chunk in db.chunks(losers.keys() - renamed):
        for pk, event in stored_events(named & Q(item__in=chunk)).items():
            own = losers[event.item_id or 0]
            products = [owners.get(key, own) for key in (event.variants or "").split("\n")]
            if own not in products:
                yield pk, event, products[0]
