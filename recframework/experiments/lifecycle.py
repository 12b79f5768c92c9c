"""Planning, starting and ending an experiment, for the admin and the command alike."""

import math
from collections.abc import Sequence
from datetime import datetime

from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework import db
from recframework.configuration import validation
from recframework.core.goals import Goal
from recframework.engine.plan import Spec, Target, misfit
from recframework.engine.publishing import published_manifest
from recframework.experiments.outcomes import EARLIER
from recframework.experiments.report import ExperimentReport
from recframework.models import Arm, Control, Experiment, Placement, Strategy
from recframework.models.experiments import SITE_WIDE
from recframework.models.placements import Filler
from recframework.sales.report import day_of, purchases
from recframework.serving import config

EVERY_WIDGET = "recommendations"  # the first arm of a site-wide holdout
HOLDOUT_SHARES = (95, 5)
MOST_ARMS, SMALLEST_SHARE = 8, 0.005
WITHOUT_LISTS = (Filler.NOTHING, Filler.SITE)
EDITED, INTERRUPTED, EXPIRED = "edited", "interrupted", "expired"
MARKS = {
    EDITED: gettext_lazy(
        "“%(name)s” was edited or rolled back by %(day)s, so its arm mixes two versions."
    ),
    INTERRUPTED: gettext_lazy(
        "On %(day)s people were not getting their arms, which blurs any lift."
    ),
    EXPIRED: gettext_lazy("Since %(day)s, retention has been deleting its oldest orders."),
}


class Unbuilt(ValidationError):
    """The next full build makes the lists of every planned experiment."""


def plan(
    name: str,
    placement: Placement | None,
    against: Sequence[str],
    shares: Sequence[float] = (),
    note: str = "",
) -> Experiment:
    """Store an experiment that has not started, in place of any such plan of the same name.
    `against` names strategies, "nothing" or "site". With no placement, it is site-wide."""
    experiment = Experiment(
        name=name, placement=placement.name if placement else SITE_WIDE, note=note
    )
    experiment.clean_fields(exclude=["started_at", "ended_at", "running", "marks", "final"])
    arms = _arms(placement, list(against))
    shares = shares or ([1] * len(arms) if placement else HOLDOUT_SHARES)
    for position, (arm, share) in enumerate(zip(arms, _fractions(shares, arms), strict=True)):
        arm.experiment, arm.position, arm.share = experiment, position, share
    try:
        with db.atomic():
            _check_is_free(experiment)
            Experiment.objects.filter(name=name, started_at=None).delete()
            experiment.save()
            Arm.objects.bulk_create(arms)
    except IntegrityError:
        raise ValidationError(_("There is already an experiment named “%s”.") % name) from None
    return experiment


def _unbuilt(experiment: Experiment) -> list[str]:
    """The arms whose lists are missing from the shop, or older than an edit."""
    entries, placement = published_manifest().entries, _placement(experiment)
    arms = experiment.arms.select_related("strategy") if placement else ()
    targets = {a.name: Target.of(a.strategy, placement) for a in arms if a.strategy and placement}
    return [
        name
        for name, target in targets.items()
        if target.goal.is_built
        and getattr(entries.get(target.name), "signature", None) != target.spec.signature()
    ]


def check_can_start(experiment: Experiment) -> None:
    if experiment.started_at:
        raise ValidationError(_("“%s” has started already.") % experiment)
    _check_is_free(experiment)
    if not ((control := Control.get()).tracking and control.widgets):
        raise ValidationError(_("An experiment needs recording and recommendations switched on."))
    if experiment.placement != SITE_WIDE:
        placement, first = _placement(experiment), experiment.arms.all()[0]
        if not placement or _today(placement).name != first.name:
            raise ValidationError(_("The placement has changed since. Plan the experiment again."))
    if not (experiment.placement or published_manifest()):
        raise Unbuilt(_("Nothing has been built yet."))
    if names := _unbuilt(experiment):
        raise Unbuilt(_("The lists of “%s” are not built yet.") % "”, “".join(names))


def start(experiment: Experiment) -> None:
    with db.atomic():
        Control.change()  # which also makes two who start at once take turns
        experiment.refresh_from_db()
        check_can_start(experiment)
        for arm in experiment.arms.all():
            arm.signature = Spec.of(arm.strategy).signature() if arm.strategy else None
            arm.save(update_fields=["signature"])
        experiment.started_at, experiment.running = timezone.now(), True
        experiment.save()


def stop(experiment: Experiment, keep: str | None = None) -> None:
    """End it. With `keep`, everyone gets that arm from now on."""
    with db.atomic():
        Control.change()
        experiment.refresh_from_db()
        if not experiment.running:
            raise ValidationError(_("“%s” is not running.") % experiment)
        experiment.marks = _marks(experiment)
        if keep:
            _keep(experiment, experiment.arms.get(name=keep))
        experiment.arms.update(strategy=None)
        experiment.ended_at, experiment.running, experiment.kept = timezone.now(), None, keep or ""
        experiment.save()


def note_changes() -> None:
    """Mark what is disturbing running experiments, before it is undone. Builds call this, as do
    the admin's switches and its rollback."""
    for experiment in Experiment.objects.filter(running=True):
        Experiment.objects.filter(pk=experiment.pk).update(marks=_marks(experiment))


def warnings(experiment: Experiment) -> list[str]:
    return [MARKS[cause] % {"name": name, "day": day} for cause, name, day in _marks(experiment)]


def before_deleting(cutoff: datetime) -> None:
    """Retention is about to delete the purchases from before this time."""
    touched = Experiment.objects.filter(started_at__lt=cutoff + EARLIER, final__isnull=True)
    for experiment in touched:
        assert experiment.started_at
        row, first = touched.filter(pk=experiment.pk), experiment.started_at - EARLIER
        if experiment.running and experiment.started_at < cutoff:
            row.update(marks=_marks(experiment, [EXPIRED, ""]))
        elif experiment.ended_at and purchases().filter(at__range=(first, cutoff)).exists():
            row.update(final=ExperimentReport.of(experiment).to_json())


def _marks(experiment: Experiment, *more: list[str]) -> list[list[str]]:
    """Those that are stored, and today's."""
    found = list(more)
    if experiment.running:
        served, outdated = config.current(), _unbuilt(experiment)
        for arm in experiment.arms.select_related("strategy").exclude(strategy=None):
            if arm.name in outdated or (
                arm.strategy and Spec.of(arm.strategy).signature() != arm.signature
            ):
                found.append([EDITED, arm.name])
        exists = experiment.placement in (SITE_WIDE, *served.placements)
        if not (served.widgets and exists and experiment.placement in served.splits):
            found.append([INTERRUPTED, ""])
    known, today = [mark[:2] for mark in experiment.marks], str(day_of(timezone.now()))
    return experiment.marks + [[*mark, today] for mark in found if mark not in known]


def _arms(placement: Placement | None, against: list[str]) -> list[Arm]:
    if not placement:
        if against != [Filler.NOTHING]:
            raise ValidationError(_("A site-wide experiment can only be against nothing."))
        return [Arm(name=EVERY_WIDGET), Arm(name=Filler.NOTHING, filled_by=Filler.NOTHING)]
    if not Goal(placement.goal).is_served:
        raise ValidationError(_("“%s” is not shown to shoppers.") % placement)
    if not 0 < len(set(against)) == len(against) < MOST_ARMS:
        raise ValidationError(_("Choose from 1 to %s different rivals.") % (MOST_ARMS - 1))
    today, rivals = _today(placement), [_rival(name, placement) for name in against]
    for rival in rivals:
        if rival.name == today.name:  # a test of the test: neither should win
            rival.name += " (again)"
    return [today, *rivals]


def _today(placement: Placement) -> Arm:
    if placement.filled_by in WITHOUT_LISTS:
        return Arm(name=placement.filled_by, filled_by=placement.filled_by)
    return Arm(name=placement.strategy.name, strategy=placement.strategy)


def _rival(name: str, placement: Placement) -> Arm:
    if name in WITHOUT_LISTS:
        return Arm(name=name, filled_by=name)
    if not (strategy := Strategy.objects.filter(name=name).first()):
        raise ValidationError(_("“%s” is not a strategy, “nothing” or “site”.") % name)
    if why := misfit(strategy, placement):
        raise ValidationError(why)
    return Arm(name=strategy.name, strategy=strategy)


def _fractions(shares: Sequence[float], arms: list[Arm]) -> list[float]:
    if len(shares) != len(arms):
        names = ", ".join(arm.name for arm in arms)
        raise ValidationError(_("Give one share for each arm, in this order: %s.") % names)
    total = sum(shares)
    if not (0 < total < math.inf and min(shares) >= SMALLEST_SHARE * total):
        raise ValidationError(_("Each arm needs at least half a percent of the people."))
    return [share / total for share in shares]


def _check_is_free(experiment: Experiment) -> None:
    if other := Experiment.objects.filter(placement=experiment.placement, running=True).first():
        raise ValidationError(_("“%s” is running there. End it first.") % other)


def _placement(experiment: Experiment) -> Placement | None:
    return Placement.objects.filter(name=experiment.placement).first()


def _keep(experiment: Experiment, arm: Arm) -> None:
    if experiment.placement == SITE_WIDE:
        if arm.filled_by == Filler.NOTHING:
            Control.change(widgets=False)
    elif placement := _placement(experiment):
        placement.filled_by, placement.strategy = arm.filled_by, arm.strategy or placement.strategy
        try:
            with validation.checked():
                placement.save(update_fields=["filled_by", "strategy"])
        except validation.Invalid as error:
            raise ValidationError(str(error)) from None
