"""What is on show, how old it is, what is running and what waits for a build.

The admin's pages and `recs_health` all read this, so they cannot disagree.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from django.utils import timezone
from django.utils.timesince import timesince
from django.utils.translation import gettext as _

from recframework.core.goals import Goal
from recframework.core.manifest import Entry, Manifest
from recframework.engine.jobs import resource_limits, runs
from recframework.engine.reports import BuildReport
from recframework.models import Control, Extractor, Facet, Placement, Run, Strategy

if TYPE_CHECKING:  # only the methods that need plugins load them
    from recframework.engine.plan import Target

UNATTENDED = timedelta(minutes=15)  # for a run that no tick has picked up


class Kind(Enum):
    MISSING = auto()  # these two fail `recs_health`
    STALE = auto()
    WAITING = auto()  # for a build
    PAUSED = auto()
    RUNNING = auto()
    STALLED = auto()
    FAILED = auto()
    SWITCHED_OFF = auto()
    FEATURELESS = auto()


class Finding(NamedTuple):
    kind: Kind
    text: str
    run: Run | None = None


class Status:
    """Made for one request or command: it reads the configuration once."""

    def __init__(self) -> None:
        from recframework.serving import config  # the admin is imported by processes that fork

        self.control = Control.objects.select_related("published").get(pk=1)
        self.published = self.control.published
        self.served = config.current()
        self.manifest = self.served.manifest
        self._targets: dict[Any, Target] = {}

    def findings(self) -> list[Finding]:
        """All that is not as it should be, or not yet. With none, all is well."""
        found = [*self.switches(), *self.failures(), *self.faults(), *self.waiting()]
        return [*found, *self.rolled_back(), *self.featureless(), *self.at_work()]

    def faults(self) -> Iterator[Finding]:
        """Lists that are missing or stale. One missed build is forgiven."""
        if not self.manifest:
            yield Finding(Kind.MISSING, _("No lists have been published."))
            return
        hours, limit = self.control.build_every, min(resource_limits.time_limit(), 86_400)
        stale, allowed = defaultdict(list), timedelta(hours=2 * hours, seconds=limit)
        for name, slot in self.served.placements.items():
            if not slot.primary:
                if slot.goal.is_built:
                    yield Finding(Kind.MISSING, _("%s has no lists of its own.") % name)
            elif (age := timezone.now() - datetime.fromisoformat(slot.primary.entry.at)) > allowed:
                stale[age // timedelta(hours=1)].append(name)
        text = _("The lists of %(names)s are %(age)d hours old. A build is due every %(due)d.")
        for old, names in stale.items():
            yield Finding(Kind.STALE, text % {"names": ", ".join(names), "age": old, "due": hours})

    def waiting(self, placements: Iterable[Placement] | None = None) -> Iterator[Finding]:
        """If these placements, or any, will not show an edit until the next build."""
        chosen = list(self.placements if placements is None else placements)
        reasons = list(dict.fromkeys(why for each in chosen for why in self.outdated(each)))
        if chosen and self.features_changed(self.published):
            reasons.append(_("The features were changed after the last build."))
        if reasons:
            reasons = reasons if self.manifest else [_("Nothing has been built yet.")]
            yield Finding(Kind.WAITING, " ".join([_("A build is needed."), *reasons]))

    def rolled_back(self) -> Iterator[Finding]:
        newer = Run.objects.filter(kind=Run.Kind.FULL, status=Run.Status.DONE)
        if self.control.paused:
            text = _("Publishing is paused after a rollback: new builds do not reach the shop.")
            yield Finding(Kind.PAUSED, text)
        elif self.published and newer.filter(pk__gt=self.published.pk).exists():
            text = _("Until the next build, the shop keeps the lists of %(run)s, %(age)s old.")
            age = timesince(self.published.finished_at or timezone.now(), depth=1)
            yield Finding(Kind.WAITING, text % {"run": self.published, "age": age})

    def at_work(self) -> Iterator[Finding]:
        for run in self.open_runs:
            if run.kind in Run.PUBLISHING or is_stalled(run):
                yield progress_of(run)

    def failures(self) -> Iterator[Finding]:
        ended = Run.objects.filter(status__in=(Run.Status.DONE, Run.Status.FAILED))
        for kind in Run.PUBLISHING:
            last = ended.filter(kind=kind).defer("plan", "manifest").first()
            if last and (kind == Run.Kind.FULL or last.pk > (self.control.published_id or 0)):
                yield from failures_of(last)

    def switches(self) -> Iterator[Finding]:
        for is_on, text in (
            (self.control.widgets, _("Recommendations are switched off: the shop shows none.")),
            (self.control.tracking, _("Tracking is switched off: no visit or order is recorded.")),
        ):
            if not is_on:
                yield Finding(Kind.SWITCHED_OFF, text)

    def featureless(self) -> Iterator[Finding]:
        if not Extractor.objects.filter(enabled=True, weight__gt=0).exists():
            text = _(
                "No feature extractor is on. Builds then find no two products alike, so similar "
                "items, new products and audiences get nothing to go by."
            )
            yield Finding(Kind.FEATURELESS, text)

    @cached_property
    def open_runs(self) -> list[Run]:
        return list(Run.objects.filter(status__in=Run.OPEN).defer("plan", "manifest"))

    @cached_property
    def building(self) -> Run | None:
        """The full build that is under way, unless it seems to have died."""
        alive = (run for run in self.open_runs if not is_stalled(run))
        return next((run for run in alive if run.kind == Run.Kind.FULL), None)

    @cached_property
    def placements(self) -> list[Placement]:
        found = Placement.objects.select_related("strategy")
        return list(found.prefetch_related("fallbacks__strategy"))

    def target(self, strategy: Strategy, placement: Placement) -> "Target":
        from recframework.engine.plan import Target

        key = (strategy.pk, placement.goal, placement.repeats, *placement.catalogs)
        if key not in self._targets:
            self._targets[key] = Target.of(strategy, placement)
        return self._targets[key]

    def entry(self, run: Run | None, target: "Target") -> Entry | None:
        """A run's lists for a target, however old."""
        is_another = run and run != self.published
        manifest = Manifest.from_json(run.manifest) if run and is_another else self.manifest
        return manifest.entries.get(target.name)

    def is_current(self, run: Run | None, target: "Target") -> bool:
        entry = self.entry(run, target)
        return bool(entry and entry.signature == target.spec.signature())

    def features_changed(self, run: Run | None) -> bool:
        from recframework.engine.plan import Plan

        if not (run and (plan := Plan.of(run)).read_at):
            return False
        return (plan.extractors, plan.weights) != self._features

    def outdated(self, placement: Placement) -> list[str]:
        """Why the placement needs a build, in sentences."""
        reasons = []
        for strategy in self._strategies(placement):
            target, names = self.target(strategy, placement), {"strategy": strategy.name}
            is_stored = target.goal.is_served and target.goal.is_built
            if not is_stored or self.is_current(self.published, target):
                continue
            if self.entry(self.published, target):
                reasons.append(_("“%(strategy)s” was edited after its lists were built.") % names)
            else:
                reasons.append(_("“%(strategy)s” has no lists for this placement yet.") % names)
        shown = self.served.placements.get(placement.name)
        if shown and shown.primary and shown.primary.is_stand_in and shown.goal != Goal.AUDIENCE:
            reasons.append(_("Until then, shoppers get those of “%s”.") % shown.primary.strategy)
        return reasons

    def using(self, strategy: Strategy) -> list[Placement]:
        """The placements that show a strategy, be it as a fallback or as part of a hybrid."""
        return [
            placement
            for placement in self.placements
            if any(
                spec.id == strategy.pk
                for used in self._strategies(placement)
                for spec in self.target(used, placement).spec.walk()
            )
        ]

    def _strategies(self, placement: Placement) -> list[Strategy]:
        return [placement.strategy, *(row.strategy for row in placement.fallbacks.all())]

    @cached_property
    def _features(self) -> tuple[list[dict[str, Any]], dict[str, float]]:
        from recframework.engine.plan import extractors_in_use

        return extractors_in_use(), Facet.weights()


def is_stalled(run: Run) -> bool:
    if run.status == Run.Status.QUEUED:
        return timezone.now() - run.created_at > UNATTENDED
    return timezone.now() - (run.heartbeat_at or run.created_at) > timedelta(seconds=runs.LEASE)


def progress_of(run: Run) -> Finding:
    """Of an open run."""
    facts, is_queued = {"run": run, "age": timesince(run.created_at, depth=1)}, not run.started_at
    if not is_stalled(run):
        text = _("%(run)s waits for the next tick.") if is_queued else _("%(run)s is under way.")
        return Finding(Kind.RUNNING, text % facts, run)
    if run.status == Run.Status.QUEUED:
        text = _("%(run)s was asked for %(age)s ago, and nothing has picked it up.")
    else:
        text = _("%(run)s, asked for %(age)s ago, has gone silent: its process may have died.")
    advice = _("Ask your developer whether the workers or the scheduled command are running.")
    return Finding(Kind.STALLED, f"{text % facts} {advice}", run)


def failures_of(run: Run) -> Iterator[Finding]:
    """What went wrong in a run, in plain words."""
    report = BuildReport.from_json(run.report)
    for text, causes in (
        (
            _("%(run)s failed, and nothing in the shop changed: %(why)s"),
            {"": run.error} if run.status == Run.Status.FAILED else {},
        ),
        (_("%(name)s failed in %(run)s, and keeps any lists that it had: %(why)s"), report.failed),
        (
            _("The extractor %(name)s failed in %(run)s, and was left out: %(why)s"),
            report.failed_extractors,
        ),
    ):
        for name, why in causes.items():
            yield Finding(Kind.FAILED, text % {"name": name, "run": run, "why": why})
