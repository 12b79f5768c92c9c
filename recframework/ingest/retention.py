"""The retention periods that staff set. Without one, an interaction is kept for ever."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from recframework import db
from recframework.hosts.source import Source
from recframework.models import Interaction, Retention

LONGEST = 365_000  # days; more would lead out of the calendar


def delete_expired() -> None:
    for kind, cutoff in cutoffs().items():
        db.delete_in_pieces(Interaction.reports.filter(kind=kind, at__lt=cutoff))


def unexpired(source: Source) -> QuerySet[Any]:
    """The rows that may be loaded, so that what was deleted is not brought back."""
    if source.timestamp and (cutoff := cutoffs().get(source.kind)):
        return source.queryset().exclude(**{f"{source.timestamp}__lt": cutoff})
    return source.queryset()


def cutoffs() -> dict[str, datetime]:
    periods = Retention.objects.values_list("kind", "days")
    return {kind: timezone.now() - timedelta(days=min(days, LONGEST)) for kind, days in periods}
