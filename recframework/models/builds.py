"""Builds and what they leave behind."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from recframework.models.strategies import Strategy


class Run(models.Model):
    """One job of the engine. Its manifest maps each strategy and goal to sets of lists."""

    class Kind(models.TextChoices):
        FULL = "full", _("Full build")
        REFRESH = "partial", _("Refresh")
        TRIAL = "trial", _("Trial")
        BACKTEST = "backtest", _("Backtest")

    class Status(models.TextChoices):
        QUEUED = "queued", _("Waiting")
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    PUBLISHING = (Kind.FULL, Kind.REFRESH)
    OPEN = (Status.QUEUED, Status.RUNNING)

    kind = models.CharField(_("kind"), max_length=8, choices=Kind, default=Kind.FULL)
    status = models.CharField(_("status"), max_length=9, choices=Status, default=Status.QUEUED)
    options = models.JSONField(default=dict)
    plan = models.JSONField(default=dict)  # the configuration as it was when the run began
    manifest = models.JSONField(default=dict)
    report = models.JSONField(default=dict)
    error = models.TextField(_("error"), blank=True)
    created_at = models.DateTimeField(_("asked for"), default=timezone.now)
    started_at = models.DateTimeField(_("started"), null=True)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(_("finished"), null=True)
    published_at = models.DateTimeField(_("published"), null=True)
    rejected = models.BooleanField(default=False)  # staff rolled back from it

    class Meta:
        ordering = ["-pk"]
        verbose_name = _("build")
        verbose_name_plural = _("builds")

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.pk}"


class Task(models.Model):
    """One piece of a run. The last task of a stage to end starts the next stage."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="tasks")
    stage = models.CharField(_("stage"), max_length=20)
    label = models.CharField(_("task"), max_length=255)
    arguments = models.JSONField(default=dict)
    status = models.CharField(
        _("status"), max_length=9, choices=Run.Status, default=Run.Status.QUEUED
    )
    attempts = models.PositiveSmallIntegerField(default=0)
    started_at = models.DateTimeField(_("started"), null=True)
    seconds = models.FloatField(_("seconds"), default=0)
    result = models.JSONField(default=dict)
    error = models.TextField(_("error"), blank=True)

    class Meta:
        ordering = ["pk"]
        verbose_name = _("task")
        verbose_name_plural = _("tasks")

    def __str__(self) -> str:
        return self.label


class Blob(models.Model):
    """A piece of a snapshot or of a plugin's state: named arrays, never a pickle."""

    run = models.ForeignKey(Run, models.DO_NOTHING, db_constraint=False, related_name="+")
    name = models.CharField(max_length=100)
    piece = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "name", "piece"], name="recs_blob_once")
        ]

    def __str__(self) -> str:
        return f"{self.name} {self.piece}"


class Learning(models.Model):
    """The weights that a hybrid learned for one goal. Builds keep them until they learn again."""

    strategy = models.ForeignKey(Strategy, models.CASCADE, related_name="learnings")
    purpose = models.CharField(max_length=40)  # the goal, and whether repeats are allowed
    signature = models.BigIntegerField()  # of the configuration that it was learned for
    events = models.PositiveBigIntegerField()
    blend = models.JSONField(null=True)  # None: the weights set by hand are used
    report = models.JSONField(default=dict)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["strategy", "purpose"], name="recs_learning_once")
        ]

    def __str__(self) -> str:
        return f"{self.strategy} for {self.purpose}"


class ListSet(models.Model):
    """The lists that one run made for one strategy and goal. Later runs may go on using it."""

    run = models.ForeignKey(Run, models.DO_NOTHING, db_constraint=False, related_name="+")
    name = models.CharField(max_length=150)

    def __str__(self) -> str:
        return self.name


class Recommendation(models.Model):
    """One ranked list, with scores and reasons; `recframework.core.lists` has the format."""

    list_set = models.ForeignKey(
        ListSet, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    subject = models.BigIntegerField()  # digest of the item, person, scope or search term
    visitor_id = models.BigIntegerField(null=True, db_index=True)  # whose list, for erasure
    data = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["list_set", "subject"], name="recs_list_once")
        ]

    def __str__(self) -> str:
        return f"list {self.pk}"
