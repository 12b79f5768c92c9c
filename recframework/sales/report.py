"""Totals by day, placement and strategy.

Credit is worked out from the purchases as they stand. So a purchase counts once however it arrived,
and stops counting when its order is cancelled or its buyer is erased. Only retention stores it.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.conf import settings
from django.db.models import BigIntegerField, F, Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from recframework.conf import setting
from recframework.core.keys import digest
from recframework.hosts import registry
from recframework.models import (
    Click,
    DailyCount,
    Interaction,
    KeptSale,
)
from recframework.models.history import Reports


@dataclass
class Total:
    """`day`, `placement` and `strategy` are None where the totals were not split by them."""

    day: date | None = None
    placement: str | None = None
    strategy: str | None = None
    impressions: int = 0
    clicks: int = 0
    orders: int = 0
    revenue: float = 0

    @property
    def click_rate(self) -> float:
        return self.clicks / self.impressions if self.impressions else 0


def totals(
    first: date, last: date, by: tuple[str, ...] = ("day", "placement", "strategy")
) -> list[Total]:
    """The figures from `first` to `last`, both included, sorted by the names in `by`."""
    if unknown := set(by) - {"day", "placement", "strategy"}:
        raise ValueError(f"Totals are by day, placement or strategy, not by {unknown.pop()!r}.")
    rows: dict[tuple, Total] = {}
    orders: dict[int, set[object]] = defaultdict(set)

    def row(day: date, placement: str, strategy: str) -> Total:
        names: dict = {"day": day, "placement": placement, "strategy": strategy}
        key = tuple(names[name] for name in by)
        return rows.setdefault(key, Total(**dict(zip(by, key, strict=True))))

    for count in DailyCount.objects.filter(day__range=(first, last)):
        total = row(count.day, count.placement, count.strategy)
        total.impressions += count.impressions
        total.clicks += count.clicks
    zone = timezone.get_default_timezone() if settings.USE_TZ else None
    start, end = datetime.combine(first, time.min, zone), datetime.combine(last, time.max, zone)
    sales = [*KeptSale.objects.filter(day__range=(first, last)), *credited(start, end)]
    for sale in {sale.event: sale for sale in sales}.values():
        total = row(sale.day, sale.placement, sale.strategy)
        orders[id(total)].add(sale.order)
        total.orders = len(orders[id(total)])
        total.revenue += sale.amount
    return [rows[key] for key in sorted(rows)]


def day_of(at: datetime) -> date:
    """In the site's time zone, whichever one a visitor has activated."""
    return timezone.localdate(at, timezone.get_default_timezone()) if settings.USE_TZ else at.date()


def credited(start: datetime, end: datetime) -> list[KeptSale]:
    """Each purchase of that time that followed a click, with the last such click."""
    window = credit_window()
    pairs = (
        purchases()
        .standing()
        .filter(
            at__range=(start, end),
            # Implied by the join, but it makes the database start from the few who clicked.
            visitor__in=Click.objects.filter(at__range=(start - window, end)).values("visitor"),
            visitor__clicks__item=F("item"),
            visitor__clicks__at__range=(F("at") - window, F("at")),
        )
        .order_by("visitor__clicks__at", "visitor__clicks__pk")
        .values_list(
            Coalesce("same_as", "digest", "pk", output_field=BigIntegerField()),
            *("at", "visitor", "basket"),
            Reports.paid(),
            *("visitor__clicks__placement", "visitor__clicks__strategy"),
        )
    )
    sales = (
        KeptSale(
            event=digest(event),
            order=digest(visitor, basket or at),
            day=day_of(at),
            placement=placement,
            strategy=strategy,
            amount=amount or 0,
        )
        for event, at, visitor, basket, amount, placement, strategy in pairs
    )
    return list({sale.event: sale for sale in sales}.values())


def purchases() -> Reports:
    """Where the site has a Source of purchases, a tracked order counts once that has it too."""
    reports = Interaction.reports.counted().filter(kind="purchase")
    if "purchase" not in registry.synced_kinds():
        return reports
    tracked = Q(origin__in=(Interaction.TRACKED, Interaction.BROWSER), same_as=None)
    return reports.exclude(tracked & ~Q(basket=""))


def credit_window() -> timedelta:
    return timedelta(days=setting("CREDIT_DAYS"))
