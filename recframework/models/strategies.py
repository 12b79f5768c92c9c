"""Plugins as staff have configured them."""

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from recframework.core.goals import Goal
from recframework.models.validators import between

GOALS = {
    Goal.ALIKE.value: _("Alike"),
    Goal.BOUGHT_TOGETHER.value: _("Bought together"),
    Goal.VIEWED_TOGETHER.value: _("Viewed together"),
    Goal.PERSONAL.value: _("Personal"),
    Goal.POPULAR.value: _("Popular"),
    Goal.AUDIENCE.value: _("Audience"),
    Goal.BUY_AGAIN.value: _("Buy again"),
    Goal.RECENTLY_VIEWED.value: _("Recently viewed"),
}


class Configured(models.Model):
    """A plugin and the parameters that differ from its defaults."""

    name = models.SlugField(_("name"), max_length=100, unique=True)
    plugin = models.CharField(_("plugin"), max_length=100)
    params = models.JSONField(_("parameters"), default=dict, blank=True)

    class Meta:
        abstract = True
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Extractor(Configured):
    enabled = models.BooleanField(_("enabled"), default=True)
    weight = models.FloatField(
        _("weight"),
        default=1,
        validators=between(0),
        help_text=_("How much its features count beside those of other extractors."),
    )

    class Meta(Configured.Meta):
        verbose_name = _("feature extractor")
        verbose_name_plural = _("feature extractors")


class Strategy(Configured):
    heading = models.CharField(
        _("heading"),
        max_length=200,
        blank=True,
        help_text=_("Replaces the placement's heading when this strategy fills in as a fallback."),
    )
    goal = models.CharField(
        _("goal"),
        max_length=20,
        choices=GOALS,
        blank=True,
        help_text=_("Leave empty to follow the goal of the placement that uses it."),
    )

    class Meta(Configured.Meta):
        verbose_name = _("strategy")
        verbose_name_plural = _("strategies")


class Part(models.Model):
    """One row of a hybrid."""

    hybrid = models.ForeignKey(Strategy, models.CASCADE, related_name="parts")
    strategy = models.ForeignKey(
        Strategy, models.PROTECT, related_name="part_of", verbose_name=_("strategy")
    )
    weight = models.FloatField(
        _("weight"),
        default=1,
        validators=between(0),
        help_text=_("Used when the hybrid does not learn, or has too little history to."),
    )
    refines = models.BooleanField(
        _("only reorders"),
        default=False,
        help_text=_("It moves what the other parts found, but adds no product of its own."),
    )
    position = models.PositiveSmallIntegerField(_("position"), default=0)

    class Meta:
        ordering = ["position", "pk"]
        verbose_name = _("part")
        verbose_name_plural = _("parts")
        constraints = [
            models.UniqueConstraint(fields=["hybrid", "strategy"], name="recs_part_once")
        ]

    def __str__(self) -> str:
        return self.strategy.name

    def clean(self) -> None:
        reached: set[int] = set()
        frontier = {self.strategy_id} if self.hybrid_id and self.strategy_id else set()
        while frontier:
            reached |= frontier
            below = Part.objects.filter(hybrid__in=frontier).values_list("strategy", flat=True)
            frontier = set(below) - reached
        if self.hybrid_id in reached:
            message = _("“%(part)s” would make this hybrid contain itself.")
            raise ValidationError({"strategy": message % {"part": self.strategy}})
