"""Who did what."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from recframework.core.keys import MAX_KEY_LENGTH
from recframework.models.items import Import, Item, Loadable


class Visitor(models.Model):
    """A person. Each kind has its own keys: imported customer 42 is not user 42."""

    class Kind(models.TextChoices):
        USER = "user", _("account")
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


class Interaction(models.Model):
    """One event. A search has no item, an unidentified guest order has no visitor."""

    TRACKED, IMPORTED = "", "import"  # any other origin is the label of a Source

    visitor = models.ForeignKey(Visitor, models.CASCADE, null=True, related_name="interactions")
    item = models.ForeignKey(Item, models.CASCADE, null=True, related_name="interactions")
    kind = models.CharField(_("kind"), max_length=32)
    at = models.DateTimeField(_("time"), null=True)
    value = models.FloatField(_("rating"), null=True, blank=True)
    amount = models.FloatField(_("revenue"), null=True, blank=True)
    query = models.CharField(_("search"), max_length=MAX_KEY_LENGTH, blank=True)
    basket = models.CharField(_("basket"), max_length=MAX_KEY_LENGTH, blank=True)
    origin = models.CharField(_("origin"), max_length=150, blank=True)
    # What makes two reports one event, so that nothing is stored twice.
    digest = models.BigIntegerField(unique=True, null=True, editable=False)
    load = models.ForeignKey(
        Import,
        models.DO_NOTHING,
        null=True,
        editable=False,
        db_constraint=False,
        db_index=False,
        related_name="+",
    )

    objects = Loadable.as_manager()

    class Meta:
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
