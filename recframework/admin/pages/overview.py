"""Is it working?"""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponseRedirect
from django.utils.translation import gettext as _

from recframework.admin.diagnosis import availability, idle_rules
from recframework.admin.kit import charts
from recframework.admin.kit.base import Page, may, view
from recframework.admin.kit.launching import build_now, notices_of, status_of
from recframework.admin.kit.params import unloaded
from recframework.admin.kit.parts import (
    Notice,
    PageTable,
    Tool,
    ago,
    badge,
    figures,
    number,
    percent,
)
from recframework.admin.pages.builds import how_runs_start
from recframework.core.goals import Goal
from recframework.engine.reports import BuildReport
from recframework.engine.status import Kind
from recframework.hosts import registry
from recframework.ingest import losses
from recframework.models import Interaction, Item, Placement, Problem, Rule, Run
from recframework.models.placements import Filler

NEWEST = 5_000  # interactions that tell what is arriving
PROBLEMS = 20


class OverviewAdmin(Page):
    @view("", "view_overview")
    def changelist(self, request: HttpRequest) -> Any:
        state = status_of(request)
        listed = Item.objects.counted().filter(retired=False).count()
        newest = Interaction.objects.counted().order_by("-pk").values_list("kind", "at")[:NEWEST]
        report = BuildReport.from_json(state.published.report if state.published else {})
        problems = list(Problem.objects.all()[:PROBLEMS])
        notices = self._losses(request) + self._next_step(request, listed, bool(newest))
        # Before the first build, the next step has said what these would.
        skipped = () if state.manifest else (Kind.MISSING, Kind.WAITING)
        findings = (each for each in state.findings() if each.kind not in skipped)
        notices += unloaded() + notices_of(self, request, findings) + self._idle_rules(request)
        if not (notices or problems):
            notices = [Notice(_("All is well: the lists are up to date."), level="success")]
        tiles = [
            (_("Products"), number(listed)),
            (_("Available"), number(availability.count())),
            (_("People"), number(report.people)),
            (_("Interactions used"), number(report.events)),
            (_("Lists published"), ago(getattr(state.published, "published_at", None))),
        ]
        tables = [self._problems(request, problems)] if problems else []
        tables += [self._placements(request), self._received(request, list(newest))]
        context: Any = {"tools": build_now(self, request), "tiles": tiles, "tables": tables}
        context["live"] = any(run.kind in Run.PUBLISHING for run in state.open_runs)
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
        if not status_of(request).manifest:
            text = _("Next step: build. That reads your products and orders, and makes the lists.")
            return [Notice(text, build_now(self, request), "info"), *how_runs_start()]
        if not has_history:
            text = _(
                "Next step: with no history yet, only similar and new products can be shown. "
                "Ask your developer to register your orders as a Source, or to import them."
            )
            return [Notice(text, level="info")]
        return []

    def _idle_rules(self, request: HttpRequest) -> list[Notice]:
        idle = idle_rules()
        text = _("The rule “%(rule)s” %(verdict)s. %(why)s")
        return [
            Notice(
                text % {"rule": rule, **found._asdict()},
                self.tool(request, Rule, _("See it"), self.url("rule_change", rule.pk)),
            )
            for rule, found in list(idle.items())[:PROBLEMS]
        ]

    def _placements(self, request: HttpRequest) -> PageTable:
        shown = [p for p in status_of(request).placements if p.goal != Goal.AUDIENCE]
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
        return PageTable(_("Placements"), columns, rows, note)

    def _placement(self, request: HttpRequest, placement: Placement) -> list[Any]:
        state = status_of(request)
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
        name = self.link(request, placement)
        covered = [percent(share), charts.bar(share or 0, 1)]
        return [name, placement.strategy, status, ago(entry.at if entry else None), *covered]

    def _received(self, request: HttpRequest, newest: list[Any]) -> PageTable:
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
        return PageTable(
            _("Data received"), columns, rows, note * bool(rows), _("None yet."), tools
        )

    def _problems(self, request: HttpRequest, problems: list[Problem]) -> PageTable:
        rows = [[problem.doing, problem.message, ago(problem.at)] for problem in problems]
        note = _("Your pages carried on without us. The site's log has the details.")
        tools = [Tool(_("Dismiss"), self.url("overview_dismiss"), {})]
        columns = [_("Failed while"), _("Error"), _("Last seen")]
        tools *= may(request, "delete_problem")
        return PageTable(_("Failures in the shop"), columns, rows, note, tools=tools)
