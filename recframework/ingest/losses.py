"""The one guard against mass loss: a table that is being reloaded looks as if it was emptied."""

from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from recframework.hosts import registry
from recframework.hosts.source import Source
from recframework.models import Interaction, TableSize

PATIENCE = timedelta(hours=1)  # a loss that we can undo is taken as meant after this long
FEW, FEW_PRODUCTS = 10, 3  # so few may vanish from the smallest table without suspicion
PEOPLE = "people"
FINAL_SHARE = 0.1  # of a table, where what we would delete cannot be had again


class MassLoss(Exception):
    """So much of one of the site's tables is missing that we leave everything as it is."""


def name_of(table: str, holding: str) -> str:
    """Of a table of people, or of one kind of event. A Source's label may stand for its table."""
    return f"{table.partition(':')[0]} ({holding})"


def check(name: str, found: int, known: int | None = None) -> None:
    """Note a table's size, or raise. It is compared with what is `known`, or else the last scan."""
    table, now = TableSize.objects.get_or_create(name=name)[0], timezone.now()
    table.size = table.size if known is None else known + table.retracted
    meant = table.meant and not _is_mass(name, table.found - found, table.found)
    waited = not _is_final(name) and table.small_since and now - table.small_since >= PATIENCE
    if _is_mass(name, table.size - found, table.size, table.retracted) and not (meant or waited):
        table.small_since, table.found, table.meant = table.small_since or now, found, False
        table.save()
        raise MassLoss(
            f"{describe(table)} If the loss is meant, say so on the admin's Overview, "
            "or run recs_build --accept-loss."
        )
    TableSize(pk=table.pk, name=name, size=found).save()


def may_retract(source: Source, events: int, records: int) -> bool:
    """Whether what one transaction removed from a Source counts at once, or waits for a scan."""
    name, stored = name_of(source.label, source.kind), Interaction.reports.all()
    if records > FEW and _is_mass(name, events, stored.filter(origin=source.label).count()):
        return False
    # An order counts as one here: a large one that is cancelled is no sign of a reload.
    TableSize.objects.filter(name=name).update(retracted=F("retracted") + min(events, records))
    return True


def unexplained() -> QuerySet[TableSize]:
    """The losses that builds are waiting on."""
    return TableSize.objects.filter(small_since__isnull=False, meant=False).order_by("name")


def accept(pk: int | None = None) -> None:
    """Say that one loss, or every one, is meant. A further loss stops builds again."""
    unexplained().filter(**({"pk": pk} if pk else {})).update(meant=True)


def describe(table: TableSize) -> str:
    text = _(
        "%(name)s has %(found)s rows where it had %(size)s. It may be half reloaded, "
        "so history and lists stay as they are."
    )
    if not _is_final(table.name):
        text += " " + _("If it is still so small an hour after this was first seen, builds go on.")
    return text % {"name": table.name, "found": f"{table.found:,}", "size": f"{table.size:,}"}


def _is_mass(name: str, lost: int, size: int, explained: int = 0) -> bool:
    few = (FEW_PRODUCTS if lost < size else 0) if name in registry.catalogs else FEW
    halved = lost > few and 2 * lost >= size
    return halved or (_is_final(name) and lost - explained > max(few, size * FINAL_SHARE))


def _is_final(name: str) -> bool:
    """People are erased, and the clicks that led to a purchase are pruned with it."""
    return name.endswith((f"({PEOPLE})", "(purchase)"))
