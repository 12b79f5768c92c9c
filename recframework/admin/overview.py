"""Is it working?"""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponseRedirect
from django.utils import timezone
from django.utils.translation import gettext as _

from recframework.admin import charts
from recframework.admin.base import Page, may, view
from recframework.admin.builds import failures, how_runs_start, stalled
from recframework.admin.launching import build_needed, build_now, freshness, paused
from recframework.admin.params import unloaded
from recframework.admin.parts import Notice, Table, Tool, ago, badge, figures, number, percent
from recframework.core.goals import Goal
from recframework.engine.reports import BuildReport
from recframework.hosts import registry
from recframework.ingest import losses
from recframework.models import Interaction, Item, Placement, Problem, Run
from recframework.models.placements import Filler

NEWEST = 5_000  # interactions that tell what is arriving
PROBLEMS = 20


class OverviewAdmin(Page):
    @view("", "view_overview")
    def changelist(self, request: HttpRequest) -> Any:
        state = freshness(request)
        items = Item.objects.counted().aggregate(
            listed=Count("pk", filter=Q(retired=False)),
            available=Count("pk", filter=Q(retired=False, available=True)),
        )
        newest = Interaction.objects.counted().order_by("-pk").values_list("kind", "at")[:NEWEST]
        report = BuildReport.from_json(state.published.report if state.published else {})
        problems = list(Problem.objects.all()[:PROBLEMS])
        notices = self._losses(request) + self._next_step(request, items["listed"], bool(newest))
        notices += self._faults(request)
        if not (notices or problems):
            notices = [Notice(_("All is well: the lists are up to date."), level="success")]
        tiles = [
            (_("Products"), number(items["listed"])),
            (_("Available"), number(items["available"])),
            (_("People"), number(report.people)),
            (_("Interactions used"), number(report.events)),
            (_("Lists published"), ago(getattr(state.published, "published_at", None))),
        ]
        tables = [self._problems(request, problems)] if problems else []
        tables += [self._placements(request), self._received(request, list(newest))]
        context = {"tools": build_now(self, request), "tiles": tiles, "tables": tables}
        return self.page(request, "page", _("Overview"), notices=notices, **context)

    @view("dismiss/", "delete_problem", methods="POST")
    def dismiss(self, request: HttpRequest) -> HttpResponseRedirect:
        Problem.objects.all().delete()
        return self.back(request)

    @view("accept/<int:pk>/", "add_run", "delete_visitor", methods="POST")
    def accept(self, request: HttpRequest, pk: int) -> HttpResponseRedirect:
        if table := losses.unexplained().filter(pk=pk).first():
            losses.accept(pk)
            self.record(request, table, _("Said that the loss is meant."))
            messages.success(request, _("The next build goes on without the missing rows."))
        return self.back(request)

    def _losses(self, request: HttpRequest) -> list[Notice]:
        notices, allowed = [], may(request, "add_run", "delete_visitor")
        for table in losses.unexplained():
            url = self.url("overview_accept", table.pk)
            tools = [Tool(_("The loss is meant"), url, {}, destroys=True)] * allowed
            notices.append(Notice(losses.describe(table), tools))
        return notices

    def _next_step(self, request: HttpRequest, items: int, has_history: bool) -> list[Notice]:
        if not items and not registry.catalogs:
            text = _(
                "Next step: there are no products yet. Ask your developer to register a Catalog "
                "in recommendations.py, or to load a file with “manage.py recs_import items”."
            )
            return [Notice(text, level="info")]
        if not freshness(request).published:
            text = _("Next step: build. That reads your products and orders, and makes the lists.")
            return [Notice(text, build_now(self, request), "info"), *how_runs_start()]
        if not has_history:
            text = _(
                "Next step: with no history yet, only similar and new products can be shown. "
                "Ask your developer to register your orders as a Source, or to import them."
            )
            return [Notice(text, level="info")]
        return []

    def _faults(self, request: HttpRequest) -> list[Notice]:
        state, notices = freshness(request), unloaded()
        settings = [Tool(_("Settings"), self.url("control_changelist"))]
        for is_on, text in (
            (state.control.widgets, _("Recommendations are switched off: the shop shows none.")),
            (state.control.tracking, _("Tracking is switched off: no visit or order is recorded.")),
        ):
            if not is_on:
                notices.append(Notice(text, settings * may(request, "change_control")))
        ended = Run.objects.filter(status__in=(Run.Status.DONE, Run.Status.FAILED))
        for kind in Run.PUBLISHING:
            last = ended.filter(kind=kind).defer("plan", "manifest").first()
            if last and (kind == Run.Kind.FULL or last.pk > (state.control.published_id or 0)):
                notices += failures(last)
        for run in Run.objects.filter(status__in=Run.OPEN).defer("plan", "manifest"):
            notices += stalled(run)
        if state.published:
            notices += build_needed(self, request) or paused(self, request) or self._late(request)
        return notices

    def _late(self, request: HttpRequest) -> list[Notice]:
        done = Run.objects.filter(kind=Run.Kind.FULL, status=Run.Status.DONE)
        at = done.values_list("finished_at", flat=True).first()
        hours = freshness(request).control.build_every
        if not at or (timezone.now() - at).total_seconds() < 2 * hours * 3600:
            return []
        text = _(
            "The last full build was %(when)s, but one is due every %(hours)s hours. "
            "Ask your developer whether builds are scheduled."
        )
        return [Notice(text % {"when": ago(at), "hours": hours}, build_now(self, request))]

    def _placements(self, request: HttpRequest) -> Table:
        shown = [p for p in freshness(request).placements if p.goal != Goal.AUDIENCE]
        rows = [self._placement(request, placement) for placement in shown]
        columns = [
            _("Placement"),
            _("Strategy"),
            _("Status"),
            _("Built"),
            *figures(_("Covers")),
            "",
        ]
        note = _(
            "Covers: the share of products (or of people, for a personal list) that the strategy "
            "has a list for. Fallbacks serve the rest."
        )
        return Table(_("Placements"), columns, rows, note)

    def _placement(self, request: HttpRequest, placement: Placement) -> list[Any]:
        state = freshness(request)
        entry = state.entry(state.published, state.target(placement.strategy, placement))
        share = entry.answered / entry.asked if entry and entry.asked else None
        if placement.filled_by != Filler.STRATEGY:
            status = badge(_("Filled by: %s") % placement.get_filled_by_display(), "info")
        elif state.outdated(placement) or state.features_changed(state.published):
            status = badge(_("Needs a build"), "warning")
        elif share or not Goal(placement.goal).is_built:
            status = badge(_("Working"), "success")
        else:
            status = badge(_("Too little data"), "info")
        name = self.link(placement) if may(request, "view_placement") else placement
        covered = [percent(share), charts.bar(share or 0, 1)]
        return [name, placement.strategy, status, ago(entry.at if entry else None), *covered]

    def _received(self, request: HttpRequest, newest: list[Any]) -> Table:
        counts = Counter(kind for kind, _at in newest)
        rows = [
            [
                kind,
                ago(max((at for its_kind, at in newest if its_kind == kind and at), default=None)),
                number(count),
                charts.bar(count, max(counts.values())),
            ]
            for kind, count in counts.most_common()
        ]
        columns = [_("Kind"), _("Latest"), *figures(_("Number")), ""]
        note = _("The last %(count)s interactions to arrive.") % {"count": number(len(newest))}
        tools = [Tool(_("See them"), self.url("interaction_changelist"))]
        tools *= may(request, "view_visitor")
        return Table(_("Data received"), columns, rows, note * bool(rows), _("None yet."), tools)

    def _problems(self, request: HttpRequest, problems: list[Problem]) -> Table:
        rows = [[problem.doing, problem.message, ago(problem.at)] for problem in problems]
        note = _("Your pages carried on without us. The site's log has the details.")
        tools = [Tool(_("Dismiss"), self.url("overview_dismiss"), {})]
        columns = [_("Failed while"), _("Error"), _("Last seen")]
        tools *= may(request, "delete_problem")
        return Table(_("Failures in the shop"), columns, rows, note, tools=tools)
