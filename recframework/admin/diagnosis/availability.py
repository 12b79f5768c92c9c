"""Which items the shop offers now. Of its own products only the site can say, by `visible`."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from recframework.core.keys import digest, make_ref
from recframework.hosts import registry
from recframework.hosts.failsoft import failsoft
from recframework.models import Item

_IMPORTED = Q(catalog="", available=True)


def count() -> int:
    total = Item.objects.counted().filter(_IMPORTED, retired=False).count()
    with failsoft("counting the available products"):
        total += sum(shown.values("pk").distinct().count() for _, shown in _visible())
    return total


def condition() -> Q:
    digests = [0]
    with failsoft("counting the available products"):
        for label, shown in _visible():
            digests += (digest(make_ref(label, pk)) for pk in shown.values_list("pk", flat=True))
    # Whole numbers are safe in the statement, and may be more than a database would bind.
    own = Q(ref_digest__in=RawSQL(",".join(map(str, digests)), ()))
    return Q(retired=False) & (_IMPORTED | own)


def among(items: list[Item]) -> set[Item]:
    found = {item for item in items if not item.catalog and item.available}
    with failsoft("counting the available products"):
        for label, shown in _visible():
            own = {item.object_id: item for item in items if item.catalog == label}
            shown = shown.filter(pk__in=registry.catalogs[label].pks(list(own)))
            found.update(own[str(pk)] for pk in shown.values_list("pk", flat=True))
    return {item for item in found if not item.retired}


def _visible() -> Iterator[tuple[str, QuerySet[Any]]]:
    for label, catalog in registry.catalogs.items():
        yield label, catalog.visible(catalog.objects(), None).prefetch_related(None).order_by()
