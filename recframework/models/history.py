"""Who did what."""

from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from recframework.core.keys import MAX_KEY_LENGTH
from recframework.models.items import Import, Item, Loadable


class Visitor(models.Model):
    """A person, under the strongest handle that we know: a customer who has a login is that user.

    Each kind has its own keys: imported customer 42 is not user 42.
    """

    class Kind(models.TextChoices):
        USER = "user", _("account")
        CUSTOMER = "customer", _("customer")
        IMPORTED = "imported", _("imported")
        GUEST = "guest", _("guest")
        ANONYMOUS = "anonymous", _("anonymous")
        SESSION = "session", _("imported session")

    digest = models.BigIntegerField(unique=True, editable=False)  # of (kind, key)
    kind = models.CharField(_("kind"), max_length=9, choices=Kind)
    key = models.CharField(_("key"), max_length=MAX_KEY_LENGTH)
    opted_out = models.BooleanField(_("opted out"), default=False)
    # Who shares this counts as one shopper. Of an anonymous visitor, it is a keyed hash of their
    # network address, which may be a proxy's; of a session, the digest of who logged in to it.
    handle = models.BigIntegerField(null=True, db_index=True, editable=False)
    relayed = models.BooleanField(db_default=False, default=False, editable=False)
    # Whoever joined the site later than this only has the same primary key.
    since = models.DateTimeField(null=True, default=timezone.now, editable=False)

    class Meta:
        verbose_name = _("person")
        verbose_name_plural = _("people")
        permissions = [("view_audience", "Can view and download audiences")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.key}"


class Erasure(models.Model):
    """All that remains of a forgotten person. It keeps their past from being loaded again."""

    digest = models.BigIntegerField(unique=True)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.at:%Y-%m-%d}"


class Reports(Loadable):
    def synced(self) -> Self:
        return self.exclude(origin__in=Interaction.OWN_ORIGINS)

    def told(self) -> Self:
        """Those that were tracked or imported."""
        return self.filter(origin__in=Interaction.OWN_ORIGINS)

    def retracted(self) -> Self:
        """Those whose row has left its Source."""
        return self.filter(~Exists(self._rows()), same_as__isnull=False)

    def standing(self) -> Self:
        return self.filter(Q(same_as=None) | Exists(self._rows()))

    def personal(self) -> Self:
        """Each event once for each person who has it, as a guest's order is also the browser's."""
        anothers = Exists(self._rows().exclude(visitor=OuterRef("visitor")))
        return self.counted().filter(Q(same_as=None) | anothers)

    @classmethod
    def paid(cls) -> Coalesce:
        """A report's revenue, on which its Source has the last word."""
        return Coalesce(Subquery(cls._rows().values("amount")), "amount")

    @staticmethod
    def _rows() -> "Reports":
        return Interaction.reports.filter(digest=OuterRef("same_as"))


class DistinctEvents(models.Manager.from_queryset(Reports)):  # type: ignore[misc]
    def get_queryset(self) -> Reports:
        return super().get_queryset().filter(same_as=None)


class Interaction(models.Model):
    """One party's report of an event. A search has no item, an unidentified order no visitor."""

    # Tracked for a named person, tracked in a request, or imported. Any other origin is a Source.
    TRACKED, BROWSER, IMPORTED = OWN_ORIGINS = "", "browser", "import"

    visitor = models.ForeignKey(
        Visitor, models.CASCADE, null=True, db_index=False, related_name="interactions"
    )
    item = models.ForeignKey(Item, models.CASCADE, null=True, related_name="interactions")
    kind = models.CharField(_("kind"), max_length=32)
    at = models.DateTimeField(_("time"), null=True)
    value = models.FloatField(_("rating"), null=True, blank=True)
    amount = models.FloatField(_("revenue"), null=True, blank=True)
    # Of an imported purchase. A return in a later file is weighed against it.
    quantity = models.FloatField(null=True, editable=False)
    # Its partial returns or, of a return that was weighed, what it gave back: a line of JSON each.
    refunds = models.TextField(null=True, editable=False)  # noqa: DJ001
    # The variants' keys, one on a line, by which a file named the item. It follows them.
    variants = models.TextField(null=True, editable=False)  # noqa: DJ001
    query = models.CharField(_("search"), max_length=MAX_KEY_LENGTH, blank=True)
    basket = models.CharField(_("basket"), max_length=MAX_KEY_LENGTH, blank=True)
    origin = models.CharField(_("origin"), max_length=150, blank=True)
    # Its identity, so that a party who says the same again adds nothing.
    digest = models.BigIntegerField(unique=True, null=True, editable=False)
    # Of a Source's event: the order or the row that it came from, and when, if it has no date.
    record = models.CharField(max_length=MAX_KEY_LENGTH, null=True, editable=False)  # noqa: DJ001
    synced_at = models.DateTimeField(null=True, editable=False)
    # Of any other: the digest of the Source's event that it is, which then speaks for both.
    same_as = models.BigIntegerField(null=True, editable=False)
    load = models.ForeignKey(
        Import,
        models.DO_NOTHING,
        null=True,
        editable=False,
        db_constraint=False,
        db_index=False,
        related_name="+",
    )

    reports = Reports.as_manager()
    objects = DistinctEvents()  # each event once

    class Meta:
        indexes = [
            models.Index(fields=["visitor", "at"], name="recs_event_by_person"),
            models.Index(fields=["basket"], name="recs_event_by_basket"),
            models.Index(fields=["record"], name="recs_event_by_record"),
        ]
        verbose_name = _("interaction")
        verbose_name_plural = _("interactions")

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"


class ScannedPage(models.Model):
    """A page of a Source's rows as the last scan found it, and the events that it became."""

    fingerprint = models.BigIntegerField(primary_key=True)
    digests = models.BinaryField()
    newest = models.BigIntegerField()  # the highest Interaction id once they were written

    def __str__(self) -> str:
        return str(self.fingerprint)
