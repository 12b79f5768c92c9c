"""Between full scans: what was loaded or changed in bulk, and so sent no signal."""

from typing import Any

from django.db.models import Count, F, IntegerField, Max, Sum

from recframework.conf import setting
from recframework.core.keys import BY_PK, digest, make_ref
from recframework.hosts import registry
from recframework.hosts.failsoft import failsoft
from recframework.hosts.source import Source
from recframework.ingest import losses
from recframework.ingest.catalogs import scan_catalog
from recframework.ingest.saved_rows import SavedRows
from recframework.ingest.sources import all_rows, is_recording
from recframework.models import Erasure, Interaction, Item, TableSize, Visitor

SPAN = 1024  # primary keys that are counted, and synced again, as one

Tallies = dict[str, dict[str, list[int]]]  # of each Source, by the first key of each span


def catch_up_catalogs() -> None:
    """After `bulk_create`, a catalogue has more objects than we have items or, if others were
    deleted, a last object that we do not know by its primary key and its key together."""
    for label, catalog in registry.catalogs.items():
        with failsoft(f"looking for new {label} objects"):
            known = Item.objects.filter(catalog=label, retired=False)
            objects = catalog.objects().using(setting("SYNC_DATABASE")).prefetch_related(None)
            if last := objects.order_by("pk").last():
                keys = [digest(label, key) for key in (catalog.key_of(last), f"{BY_PK}{last.pk}")]
                same = known.filter(ref_digest=digest(make_ref(label, last.pk)), digest__in=keys)
                if objects.values("pk").count() > known.count() or not same.exists():
                    scan_catalog(catalog)


def tally_sources() -> Tallies:
    """The number of rows that count, and the sum of their keys. The database does the reading."""
    tallies = {}
    for name, source in _numbered_sources().items():
        table = source.model._base_manager.using(setting("SYNC_DATABASE")).order_by()
        counting = table.filter(pk__in=source.queryset().using(table.db).order_by().values("pk"))
        spans = counting.values_list(F("pk") - F("pk") % SPAN)
        found = spans.annotate(Count("pk"), Sum("pk"))
        tallies[name] = {str(int(start)): [rows, int(keys)] for start, rows, keys in found}
    return tallies


def catch_up_sources(before: Tallies) -> Tallies:
    """Sync the orders in each span that differs from an earlier tally."""
    if not is_recording():
        return before
    tallies = tally_sources()
    for name, source in _numbered_sources().items():
        then, now, saved = before.get(name, {}), tallies[name], SavedRows(source)
        rows = all_rows(source).using(setting("SYNC_DATABASE"))
        for start in (int(span) for span in {*then, *now} if then.get(span) != now.get(span)):
            saved.add_whole(rows.filter(pk__gte=start, pk__lt=start + SPAN))
        saved.sync(rows.db)
    return tallies


def activity() -> list[Any]:
    """Differs once anything was added, retracted or erased. It reads through no history."""
    tables = [source.model._base_manager for source in _numbered_sources().values()]
    newest = [table.using(setting("SYNC_DATABASE")) for table in tables] + [Interaction.reports]
    retracted = TableSize.objects.aggregate(sum=Sum("retracted"))["sum"] or 0
    ends = [rows.aggregate(pk=Max("pk"))["pk"] for rows in (*newest, Erasure.objects)]
    return [*ends, int(retracted), Visitor.objects.filter(opted_out=True).count()]


def _numbered_sources() -> dict[str, Source]:
    return {
        losses.name_of(source.label, source.kind): source
        for source in registry.sources.values()
        if isinstance(source.model._meta.pk, IntegerField)
    }
