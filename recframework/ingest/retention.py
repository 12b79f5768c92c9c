"""The retention periods that staff set. Without one, an interaction is kept for ever."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from recframework import db
from recframework.hosts.source import Source
from recframework.models import Interaction, Retention

LONGEST = 365_000  # days; more would lead out of the calendar


def delete_expired() -> None:
    for kind, cutoff in _cutoffs().items():
        db.delete_in_pieces(Interaction.reports.filter(kind=kind, at__lt=cutoff))


def expired(source: Source) -> Q:
    """The rows that must not be loaded, which would bring back what was deleted. Empty for none."""
    cutoff = source.timestamp and _cutoffs().get(source.kind)
    return Q(**{f"{source.timestamp}__lt": cutoff}) if cutoff else Q()


def unexpired(source: Source) -> QuerySet[Any]:
    return source.queryset().exclude(expired(source))


def _cutoffs() -> dict[str, datetime]:
    periods = Retention.objects.values_list("kind", "days")
    return {kind: timezone.now() - timedelta(days=min(days, LONGEST)) for kind, days in periods}
