"""Controlled experiments. Names are text, so a report outlives its strategies and placement."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from recframework.core.keys import MAX_KEY_LENGTH
from recframework.models.history import Visitor
from recframework.models.placements import Filler
from recframework.models.strategies import Strategy

SITE_WIDE = ""  # the placement of a holdout from every widget


class Experiment(models.Model):
    name = models.SlugField(_("name"), max_length=100, unique=True)
    placement = models.CharField(_("placement"), max_length=100, blank=True)
    note = models.TextField(_("note"), blank=True)
    started_at = models.DateTimeField(_("started"), null=True)
    ended_at = models.DateTimeField(_("ended"), null=True)
    # True or None, never False: so any database allows one running experiment on a placement.
    running = models.BooleanField(null=True)
    kept = models.CharField(_("kept"), max_length=110, blank=True)  # the arm, at the end
    marks = models.JSONField(default=list)  # what disturbed it, each as [cause, name, day]
    final = models.JSONField(null=True)  # the report, from before retention deleted its orders

    class Meta:
        ordering = ["-pk"]
        verbose_name = _("experiment")
        verbose_name_plural = _("experiments")
        constraints = [
            models.UniqueConstraint(fields=["placement", "running"], name="recs_one_running")
        ]

    def __str__(self) -> str:
        return self.name


class Arm(models.Model):
    """What one group of people gets. Position 0 is what the shop showed before."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="arms")
    position = models.PositiveSmallIntegerField()
    name = models.CharField(_("name"), max_length=110)
    share = models.FloatField(_("share"))
    filled_by = models.CharField(max_length=8, choices=Filler, default=Filler.STRATEGY)
    # Cleared at the end, after which the strategy may be deleted.
    strategy = models.ForeignKey(Strategy, models.PROTECT, null=True, related_name="arms")
    signature = models.BigIntegerField(null=True)  # of the strategy, to notice an edit

    class Meta:
        ordering = ["position"]
        verbose_name = _("arm")
        verbose_name_plural = _("arms")

    def __str__(self) -> str:
        return self.name


class Participant(models.Model):
    """Someone who has entered an experiment. They need no Visitor, so entering is one write."""

    experiment = models.ForeignKey(
        Experiment, models.CASCADE, db_index=False, related_name="participants"
    )
    person = models.ForeignKey(
        Visitor,
        models.DO_NOTHING,
        to_field="digest",
        db_constraint=False,
        db_index=False,
        related_name="participations",
    )
    kind = models.CharField(max_length=9, choices=Visitor.Kind)
    key = models.CharField(max_length=MAX_KEY_LENGTH)
    arm = models.PositiveSmallIntegerField()  # its position
    at = models.DateTimeField(_("entered"))
    clicks = models.PositiveIntegerField(db_default=0, default=0)

    class Meta:
        verbose_name = _("participant")
        verbose_name_plural = _("participants")
        constraints = [
            models.UniqueConstraint(fields=["person", "experiment"], name="recs_enters_once")
        ]

    def __str__(self) -> str:
        return f"participant {self.pk}"
