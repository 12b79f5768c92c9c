"""What becomes of old clicks, and of the credit for purchases that are deleted."""

from datetime import datetime, timedelta

from django.db.models import Exists, Max, Min, OuterRef
from django.utils import timezone

from recframework import db
from recframework.models import Click, Exposure, Interaction, KeptSale, Placement, Receipt
from recframework.sales import tokens
from recframework.sales.report import credit_window, credited

LATE_PURCHASES = timedelta(days=30)  # how long a click waits for a purchase to be synced


def keep_sales(until: datetime) -> None:
    """Store the credit for purchases that are about to be deleted. Idempotent."""
    if first := Click.objects.aggregate(at=Min("at"))["at"]:
        sales = credited(first, until)
        KeptSale.objects.bulk_create(sales, batch_size=db.IN_LIMIT, ignore_conflicts=True)


def prune() -> None:
    """Delete what can no longer change a figure. Idempotent."""
    now = timezone.now()
    db.delete_in_pieces(Receipt.objects.filter(at__lt=now - 2 * tokens.LIFETIME))
    rest = timedelta(days=Placement.objects.aggregate(days=Max("rest_days"))["days"] or 0)
    db.delete_in_pieces(Exposure.objects.filter(at__lt=now - rest))
    bought = Interaction.reports.filter(
        kind="purchase",
        visitor=OuterRef("visitor"),
        item=OuterRef("item"),
        at__range=(OuterRef("at"), OuterRef("at") + credit_window()),
    )
    old = Click.objects.filter(at__lt=now - credit_window() - LATE_PURCHASES)
    db.delete_in_pieces(old.exclude(Exists(bought)))
