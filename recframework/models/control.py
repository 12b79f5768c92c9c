"""Site-wide switches, the pointer to the published lists, and what went wrong lately."""

import secrets
from typing import Any

from django.core.validators import MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from recframework.models.builds import Run
from recframework.models.validators import between


def new_version() -> int:
    # Random, not counted: a restored backup must not look like a version that a process has cached.
    return secrets.randbits(63)


class Control(models.Model):
    """The one row that every request reads. Processes cache configuration by its version."""

    version = models.BigIntegerField(default=new_version, editable=False)
    published = models.ForeignKey(Run, models.PROTECT, null=True, editable=False, related_name="+")
    paused = models.BooleanField(_("publishing is paused"), default=False, editable=False)
    tracking = models.BooleanField(_("record what visitors do"), default=True)
    widgets = models.BooleanField(_("show recommendations"), default=True)
    build_every = models.PositiveSmallIntegerField(
        _("hours between full builds"), default=24, validators=between(1, 24 * 365)
    )
    refresh_every = models.PositiveSmallIntegerField(
        _("minutes between refreshes"),
        default=15,
        validators=between(1, 60 * 24 * 7),
        help_text=_("A refresh takes in new orders and views, if there are any."),
    )
    learn_every = models.PositiveSmallIntegerField(
        _("days between learning"), default=7, validators=between(1, 3650)
    )
    # What the first build found had been there for who knows how long, so it is not called new.
    first_read_at = models.DateTimeField(null=True, editable=False)
    # The defaults that were created once, so that one which staff deleted stays deleted.
    seeded = models.JSONField(default=list, editable=False)
    # Placements that were deleted, for which the site's pages may still ask.
    removed = models.JSONField(default=list, editable=False)
    # Derived once from SECRET_KEY, so that hashes outlive its rotation. HASH_KEY replaces it.
    hash_key = models.CharField(max_length=64, blank=True, editable=False)

    class Meta:
        verbose_name = _("settings")
        verbose_name_plural = _("settings")

    def __str__(self) -> str:
        return str(_("Settings"))

    @classmethod
    def get(cls) -> "Control":
        return cls.objects.get_or_create(pk=1)[0]

    @classmethod
    def change(cls, **fields: Any) -> None:
        """Update the row and make every process reload its configuration."""
        cls.objects.filter(pk=1).update(version=new_version(), **fields)


class Retention(models.Model):
    """How long one kind of interaction is kept. Without a row, for ever."""

    kind = models.CharField(_("kind"), max_length=32, unique=True)
    days = models.PositiveIntegerField(_("days to keep"), validators=[MinValueValidator(1)])

    class Meta:
        verbose_name = _("retention period")
        verbose_name_plural = _("retention periods")

    def __str__(self) -> str:
        return self.kind


class TableSize(models.Model):
    """One of the site's tables as the last scan found it, by which we notice a mass loss."""

    name = models.CharField(max_length=200, unique=True)
    size = models.PositiveBigIntegerField(default=0)
    retracted = models.PositiveBigIntegerField(default=0)  # through the ORM, since that scan
    # While it is too small: since when, what was found, and whether staff have said it is meant.
    small_since = models.DateTimeField(null=True)
    found = models.PositiveBigIntegerField(default=0)
    meant = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name


class Problem(models.Model):
    """The latest failure of one thing that we do on the host's pages."""

    digest = models.BigIntegerField(unique=True, editable=False)
    doing = models.TextField(_("while"))
    message = models.TextField(_("error"))
    at = models.DateTimeField(_("last seen"))

    class Meta:
        ordering = ["-at"]
        verbose_name = _("problem")
        verbose_name_plural = _("problems")

    def __str__(self) -> str:
        return self.doing
