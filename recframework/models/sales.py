"""What shoppers did with recommendations. Names are text, so figures outlive a deleted strategy."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from recframework.models.history import Visitor
from recframework.models.items import Item


class DailyCount(models.Model):
    """How many cards of one placement and strategy were seen and clicked on one day."""

    day = models.DateField(_("day"))
    placement = models.CharField(_("placement"), max_length=100)
    strategy = models.CharField(_("strategy"), max_length=100)
    impressions = models.PositiveBigIntegerField(_("impressions"), default=0)
    clicks = models.PositiveBigIntegerField(_("clicks"), default=0)

    class Meta:
        verbose_name = _("daily count")
        verbose_name_plural = _("what sells")
        constraints = [
            models.UniqueConstraint(
                fields=["day", "placement", "strategy"], name="recs_daily_count_once"
            )
        ]

    def __str__(self) -> str:
        return f"{self.day} {self.placement} {self.strategy}"


class Click(models.Model):
    """A click by someone whom we may follow, kept so that a purchase can be credited to it."""

    visitor = models.ForeignKey(Visitor, models.CASCADE, related_name="clicks")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    placement = models.CharField(_("placement"), max_length=100)
    strategy = models.CharField(_("strategy"), max_length=100)
    at = models.DateTimeField(_("time"), default=timezone.now)

    class Meta:
        verbose_name = _("click")
        verbose_name_plural = _("clicks")

    def __str__(self) -> str:
        return f"click {self.pk}"


class Exposure(models.Model):
    """A product that someone was sent, or saw and did not click. Kept while it may be resting."""

    visitor = models.ForeignKey(Visitor, models.CASCADE, related_name="exposures")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    placement = models.CharField(max_length=100)
    sent = models.BooleanField()
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"exposure {self.pk}"


class KeptSale(models.Model):
    """A credited purchase that retention deletes, without its buyer or its product."""

    event = models.BigIntegerField(unique=True)  # a digest, as is the order
    order = models.BigIntegerField()
    day = models.DateField(db_index=True)
    placement = models.CharField(max_length=100)
    strategy = models.CharField(max_length=100)
    amount = models.FloatField()

    def __str__(self) -> str:
        return f"sale {self.pk}"


class Receipt(models.Model):
    """Says that a report was counted, for as long as its token could be replayed."""

    digest = models.BigIntegerField(unique=True)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"receipt {self.pk}"
