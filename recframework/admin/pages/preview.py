"""The preview page: one or two strategies side by side, with nothing changed in the shop."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseRedirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework.admin.kit.base import Page, may, view
from recframework.admin.kit.fields import PersonField, item_field, items_field
from recframework.admin.kit.launching import launch, notices_of, status_of, under_test
from recframework.admin.kit.parts import Notice, Tool, number
from recframework.core.goals import Goal
from recframework.core.links import safe_link
from recframework.hosts.failsoft import failsoft
from recframework.models import Placement, Run, Strategy
from recframework.models.placements import Filler

SHOWN = Placement.objects.exclude(goal=Goal.AUDIENCE).select_related("strategy")


class PreviewForm(forms.Form):
    placement = forms.ModelChoiceField(SHOWN, empty_label=None, label=gettext_lazy("Placement"))

    def __init__(self, data: Any, site: Any, personal: bool, scopes: list[str]) -> None:
        super().__init__(data)
        self.fields["items"] = items_field(site, required=False, label=_("Product, or cart"))
        if personal:
            self.fields["person"] = PersonField(site, required=False, label=_("Person"))
        if len(scopes) > 1:
            choices = [("", _("Automatic")), *((scope, scope) for scope in scopes if scope)]
            self.fields["scope"] = forms.ChoiceField(
                choices=choices, required=False, label=_("Shop")
            )
        for name, label, empty in (
            ("strategy", _("Strategy"), _("As in the shop")),
            ("other", _("Compare with"), _("(none)")),
        ):
            self.fields[name] = forms.ModelChoiceField(
                self._suitable(data.get(name, "")), required=False, label=label, empty_label=empty
            )
        self.fields["missing"] = item_field(site, required=False, label=_("Why not this one?"))

    def _suitable(self, chosen: str) -> QuerySet[Strategy]:
        """With any that was chosen for another placement, so that the page can say why not."""
        from recframework.engine.plan import misfit

        placement = next((p for p in SHOWN.all() if str(p.pk) == self.data.get("placement")), None)
        unfit = (s for s in Strategy.objects.all() if placement and misfit(s, placement))
        return Strategy.objects.exclude(pk__in=[s.pk for s in unfit if str(s.pk) != chosen])


class ChoiceForm(forms.Form):
    """What the buttons under a strategy send."""

    placement = forms.ModelChoiceField(Placement.objects.all())
    strategy = forms.ModelChoiceField(Strategy.objects.all())

    def clean(self) -> Any:
        from recframework.engine.plan import misfit

        chosen = self.cleaned_data
        if not self.errors and (why := misfit(chosen["strategy"], chosen["placement"])):
            raise forms.ValidationError(why)


class PreviewAdmin(Page):
    @view("", "view_preview")
    def changelist(self, request: HttpRequest) -> Any:
        state, personal = status_of(request), may(request, "view_visitor")
        if request.GET.get("person") and not personal:
            raise PermissionDenied
        data = request.GET.copy()
        if first := SHOWN.order_by("pk").first():
            data.setdefault("placement", str(first.pk))
        scopes = state.manifest.scopes
        form, columns, notices = PreviewForm(data, self.admin_site, personal, scopes), [], []
        if form.is_valid():
            asked = form.cleaned_data
            goal = Goal(asked["placement"].goal)
            if goal.about_items and not asked["items"]:
                notices.append(Notice(_("Choose a product, or several for a cart."), level="info"))
            else:
                if goal.is_personal and not asked.get("person"):
                    text = _(
                        "This is what a new visitor sees. This placement follows the person, "
                        "so for a product’s own list choose another."
                    )
                    notices.append(Notice(text, level="info"))
                elif not goal.is_personal and asked.get("person"):
                    text = _(
                        "This placement is the same for everyone, less what they should not see."
                    )
                    notices.append(Notice(text, level="info"))
                strategies = [asked["strategy"], *filter(None, [asked["other"]])]
                columns = [self._column(request, asked, strategy) for strategy in strategies]
            if asked["placement"].filled_by != Filler.STRATEGY:
                notices.append(
                    Notice(_("This placement is not filled by its strategy in the shop."))
                )
            text = _("“%s” is running here, so people in its other arms see something else.")
            notices += under_test(self, request, text, placement=asked["placement"].name)
        notices += notices_of(self, request, state.switches())
        live = any(column.get("waiting") for column in columns)
        context: Any = {"form": form, "columns": columns, "notices": notices, "live": live}
        context["tools"] = self._real_pages(getattr(form, "cleaned_data", {}).get("items", ()))
        return self.page(request, "preview", _("Preview"), submit=_("Show"), **context)

    def _real_pages(self, items: Any) -> list[Tool]:
        """The shop's own pages, on which each card then says how it got there."""
        from recframework.serving.results import card_of
        from recframework.serving.store import objects_of
        from recframework.widgets import explaining

        pages = {_("Explain the shop’s pages"): self.admin_site.site_url}
        with failsoft("finding a product's page"):
            for ref, obj in objects_of(item.ref for item in list(items)[:1]).items():
                pages[_("Explain this product’s page")] = safe_link(card_of(ref, obj).url)
        return [Tool(label, explaining.address(url)) for label, url in pages.items() if url]

    @view("try/", "view_preview", "add_run", methods="POST")
    def trial(self, request: HttpRequest) -> HttpResponseRedirect:
        if chosen := _chosen(request):
            options = {"placement": chosen["placement"].pk, "strategies": [chosen["strategy"].pk]}
            launch(self, request, Run.Kind.TRIAL, **options)
        return self.back(request)

    @view("use/", "change_placement", methods="POST")
    def use(self, request: HttpRequest) -> HttpResponseRedirect:
        from recframework.configuration.applying import apply
        from recframework.configuration.validation import Invalid, checked

        if not (chosen := _chosen(request)):
            return self.back(request)
        placement, names = chosen["placement"], chosen | {"old": chosen["placement"].strategy}
        try:
            with checked():
                apply(placement, chosen["strategy"], [])
        except Invalid as error:
            messages.error(request, str(error))
            return self.back(request)
        text = _("“%(placement)s” now uses “%(strategy)s” in place of “%(old)s”.") % names
        self.record(request, placement, text)
        messages.success(request, text)
        return HttpResponseRedirect(self.url("placement_change", placement.pk))

    def _column(self, request: HttpRequest, asked: Any, chosen: Strategy | None) -> dict[str, Any]:
        """With no strategy chosen: exactly what the shop shows, even from outdated lists."""
        from recframework.admin.diagnosis.previewing import Previewer, source_of
        from recframework.engine.plan import misfit

        state, placement = status_of(request), asked["placement"]
        strategy = chosen or placement.strategy
        column: dict[str, Any] = {"strategy": strategy, "tools": []}
        if why := misfit(strategy, placement):
            return column | {"note": why}
        post = {"placement": placement.pk, "strategy": strategy.pk}
        as_in_shop = state.published and not chosen
        run = state.published if as_in_shop else source_of(state, placement, strategy)
        if not run:
            return column | self._untried(request, post)
        if as_in_shop:
            column["note"] = " ".join([_("As in the shop."), *state.outdated(placement)])
        elif run == state.published:
            column["note"] = _("From the last build.")
        else:
            column["note"] = _("From %(run)s. The shop is untouched.") % {"run": run}
        if strategy != placement.strategy and may(request, "change_placement"):
            column["tools"].append(Tool(_("Use in this placement"), self.url("preview_use"), post))
        question = list(asked["items"]), asked.get("person"), asked.get("scope") or None
        previewer = Previewer(state, placement, strategy, run, *question)
        results = previewer.results()
        both = previewer.shoppers_with_both([r.ref for r in results]) if asked["items"] else {}
        said = [previewer.cost_of_rules()] if previewer.slot.rules else []
        if missing := asked["missing"]:
            said.append(f"{missing}: {previewer.why_not(missing)}")
        column["notices"] = [Notice(text, level="info") for text in said if text]
        rows = [(result, number(result.score, 3), both.get(result.ref)) for result in results]
        return column | {"heading": results.heading, "results": rows, "ranked": True}

    def _untried(self, request: HttpRequest, post: dict[str, int]) -> dict[str, Any]:
        options = {"placement": post["placement"], "strategies": [post["strategy"]]}
        for run in Run.objects.filter(kind=Run.Kind.TRIAL, status__in=Run.OPEN):
            if run.options == options:
                progress = self.tool(request, Run, _("Progress"), self.url("run_change", run.pk))
                note = _("%(run)s is under way.") % {"run": run}
                return {"note": note, "tools": progress, "waiting": True}
        note = _("It has no lists as it is set now. A trial makes them without touching the shop.")
        tools = [Tool(_("Run a trial"), self.url("preview_trial"), post)] * may(request, "add_run")
        return {"note": note, "tools": tools}


def _chosen(request: HttpRequest) -> dict[str, Any]:
    if (form := ChoiceForm(request.POST)).is_valid():
        return form.cleaned_data
    gone = _("The strategy or the placement no longer exists.")
    messages.error(request, " ".join(map(str, form.non_field_errors())) or gone)
    return {}
