"""A person: what they did, what we make of it, and their rights."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.models import DELETION
from django.core.exceptions import PermissionDenied
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest, HttpResponseRedirect, JsonResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

import recframework as recs
from recframework.admin.kit import charts
from recframework.admin.kit.base import Records, may, view
from recframework.admin.kit.names import name_people, search_items, search_people
from recframework.admin.kit.parts import (
    Notice,
    PageTable,
    Tool,
    badge,
    download,
    figures,
    number,
    percent,
)
from recframework.conf import kind_weights
from recframework.core.goals import Goal
from recframework.core.keys import storable
from recframework.core.words import readable
from recframework.models import Interaction, Item, Placement, Visitor

HISTORY = 30
SUGGESTIONS = 20
FOUND = 400  # people or products whose interactions a search lists
LATEST = (F("at").desc(nulls_last=True), "-pk")


class VisitorAdmin(Records):
    list_display = ["person", "kind", "profiling"]
    list_filter = ["kind", "opted_out"]
    search_fields = ["key"]
    opened_by = ("view_visitor",)
    search_help_text = gettext_lazy("Part of a name or email, a whole key, or a guest’s email.")

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        return search_people(queryset, search_term), False

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        names = name_people(changelist.result_list)
        for visitor in changelist.result_list:
            visitor.name = names[visitor.pk]
        return changelist

    @admin.display(description=gettext_lazy("person"))
    def person(self, visitor: Any) -> str:
        return visitor.name

    @admin.display(description=gettext_lazy("profiling"))
    def profiling(self, visitor: Visitor) -> str:
        return badge(_("Opted out"), "warning") if visitor.opted_out else _("Allowed")

    def logged_as(self, obj: Any) -> str:
        return _("person %(id)s") % {"id": obj.pk}  # the log outlives an erasure

    def show(self, request: HttpRequest, obj: Any) -> Any:
        from recframework.admin.diagnosis.trees import trees_of

        trees, why_none = trees_of(obj)
        tools = self.tools(request, obj)
        context = {"tables": self.tables(request, obj), "trees": trees, "why_none": why_none}
        notices = [Notice(_("They opted out: nothing is recorded or used."))] * obj.opted_out
        title = name_people([obj])[obj.pk]
        return self.page(request, "person", title, tools=tools, notices=notices, **context)

    def tools(self, request: HttpRequest, obj: Any) -> list[Tool]:
        if not obj:
            return []
        tools = [Tool(_("Export"), self.url("visitor_export", obj.pk), {})]
        placement = Placement.objects.filter(goal=Goal.PERSONAL).order_by("pk").first()
        if placement and may(request, "view_preview"):
            url = self.url("preview_changelist", placement=placement.pk, person=obj.pk)
            tools.insert(0, Tool(_("Preview their list"), url))
        if may(request, "change_visitor"):
            label = _("Allow profiling again") if obj.opted_out else _("Opt them out")
            choice = {"out": "" if obj.opted_out else "1"}
            tools.append(Tool(label, self.url("visitor_choose", obj.pk), choice))
        if self.has_delete_permission(request, obj):
            tools.append(Tool(_("Erase"), self.url("visitor_delete", obj.pk)))
        return tools

    def tables(self, request: HttpRequest, obj: Any) -> list[PageTable]:
        if not obj:
            return []
        interests = [
            [readable(attribute), value, percent(share), charts.bar(share, 1)]
            for attribute, value, share in recs.interests(obj)
        ]
        events = obj.interactions.personal().select_related("item").order_by(*LATEST)[:HISTORY]
        history = [[e.at or "–", e.kind, what(e), number(e.value, -1)] for e in events]
        everything = [Tool(_("See all"), self.url("interaction_changelist", visitor=obj.pk))]
        return [
            PageTable(
                _("Top interests"),
                [_("Attribute"), _("Value"), *figures(_("Share")), ""],
                interests,
                empty=_("None yet."),
            ),
            PageTable(
                _("Recent history"),
                [_("Time"), _("Kind"), _("Product or search"), *figures(_("Rating"))],
                history,
                empty=_("None yet."),
                tools=everything * (len(history) == HISTORY),
            ),
        ]

    @view("suggest/", "view_visitor")
    def suggest(self, request: HttpRequest) -> JsonResponse:
        """For the autocomplete. Django's own would show an account as its number."""
        term = request.GET.get("term", "")
        people = Visitor.objects.all() if term else Visitor.objects.exclude(kind="anonymous")
        names = name_people(search_people(people, term).order_by("-pk")[:SUGGESTIONS])
        return JsonResponse({"results": [{"id": pk, "text": name} for pk, name in names.items()]})

    @view("<int:pk>/export/", "view_visitor", methods="POST")
    def export(self, request: HttpRequest, pk: int) -> JsonResponse:
        visitor = self.find(request, pk)
        self.record(request, visitor, _("Exported their data."))
        return JsonResponse(
            recs.export_person(visitor),
            json_dumps_params={"indent": 1, "ensure_ascii": False},
            headers=download(f"person-{pk}.json"),
        )

    @view("<int:pk>/choose/", "view_visitor", "change_visitor", methods="POST")
    def choose(self, request: HttpRequest, pk: int) -> HttpResponseRedirect:
        visitor, out = self.find(request, pk), request.POST.get("out")
        (recs.opt_out if out else recs.opt_in)(visitor)
        self.record(request, visitor, text := _("Opted out.") if out else _("Opted in again."))
        messages.success(request, text)
        return self.back(request)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        """Erasure, which unlike deletion keeps the next sync from loading their past again."""
        if not self.has_delete_permission(request):
            raise PermissionDenied
        visitor, may_view = self.find(request, object_id), self.has_view_permission(request)
        index = reverse("admin:index", current_app=self.admin_site.name)
        if request.method != "POST":
            text = _(
                "This removes their history, clicks and lists for good, with guest orders under "
                "their email and the browsers that placed them. Their account and orders in your "
                "shop stay, but are not used again."
            )
            tools = [Tool(_("Yes, erase"), request.path, {}, destroys=True)]
            back = self.url("visitor_change", visitor.pk) if may_view else index
            tools.append(Tool(_("No, take me back"), back))
            name = name_people([visitor])[visitor.pk] if may_view else self.logged_as(visitor)
            title = _("Erase %(name)s?") % {"name": name}
            return self.page(request, "page", title, notices=[Notice(text, tools)])
        recs.forget(visitor)
        self.record(request, visitor, _("Erased."), DELETION)
        messages.success(request, _("The person was erased."))
        return HttpResponseRedirect(self.url("visitor_changelist") if may_view else index)


@admin.display(description=gettext_lazy("product or search"))
def what(event: Interaction) -> str:
    return str(event.item) if event.item else f"“{event.query}”"


class KindFilter(admin.SimpleListFilter):
    """Django's own would read the whole table for the choices."""

    title, parameter_name = gettext_lazy("kind"), "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(kind, kind) for kind in kind_weights()]

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        return queryset.filter(kind=self.value()) if self.value() in kind_weights() else queryset


class InteractionAdmin(Records):
    list_display = ["at", "who", "kind", what, "basket", "value", "amount", "origin"]
    list_display_links = None
    list_filter = [KindFilter, "at"]
    list_select_related = ()
    search_fields = ["query"]
    search_help_text = gettext_lazy("A person, a product or an order number.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Interaction]:
        # No joins: with them a database may sort millions of rows to find the newest hundred.
        events = Interaction.objects.counted().order_by(*self.get_ordering(request))
        return events.prefetch_related("item", "visitor")

    def get_ordering(self, request: HttpRequest) -> Any:
        return LATEST if request.GET.get("visitor") or request.GET.get("q") else ["-pk"]

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        if not (term := storable(search_term).strip()):
            return queryset, False
        if queryset.filter(basket=term).exists():  # a number is a part of too many other keys
            return queryset.filter(Q(basket=term) | Q(item__key=term) | Q(visitor__key=term)), False
        people, items = (
            list(found.values_list("pk", flat=True)[:FOUND])
            for found in (
                search_people(Visitor.objects.all(), term),
                search_items(Item.objects.all(), term),
            )
        )
        return queryset.filter(Q(visitor__in=people) | Q(item__in=items)), False

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        known = [event for event in changelist.result_list if event.visitor]
        names = name_people({event.visitor for event in known})
        for event in known:
            event.person = self.link(request, event.visitor, names[event.visitor_id])
        return changelist

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return not obj and may(request, "view_visitor")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.display(description=gettext_lazy("person"))
    def who(self, event: Interaction) -> str:
        return getattr(event, "person", "–")
