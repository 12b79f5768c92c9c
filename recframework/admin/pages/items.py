"""The catalogue as the framework sees it, and what is wrong with it."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework.admin.diagnosis import availability
from recframework.admin.kit.base import Records, may, view
from recframework.admin.kit.launching import build_now
from recframework.admin.kit.names import BRANDS, labelled, search_items
from recframework.admin.kit.parts import Notice, PageTable, Tool, ago, figures, number, percent
from recframework.core.goals import Goal
from recframework.core.words import readable
from recframework.models import Item, Placement, Rule

LISTED = 100  # findings of each kind
# Whoever may use one of these pages needs to pick products.
PICKERS = ("add_rule", "change_rule", "view_preview", "view_audience")


@admin.display(description=gettext_lazy("status"))
def status(item: Any) -> str:
    return _("Retired") if item.retired else _("Available") if item.offered else _("Unavailable")


class StatusFilter(admin.SimpleListFilter):
    title, parameter_name = gettext_lazy("status"), "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", _("Available")), ("no", _("Unavailable")), ("retired", _("Retired"))]

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        if self.value() not in ("yes", "no"):
            return queryset.filter(retired=True) if self.value() else queryset
        offered = availability.condition()
        return queryset.filter(offered if self.value() == "yes" else ~offered, retired=False)


class ItemAdmin(Records):
    list_display = ["__str__", "key", "brand", "catalog", status, "changed_at"]
    list_filter = [StatusFilter]
    search_fields = ["title"]
    search_help_text = gettext_lazy("Words of a title, a brand or a category; or a key.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Item]:
        return Item.objects.counted().defer("description").order_by("-pk")

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        if "field_name" in request.GET:  # an autocomplete
            queryset = labelled(queryset.filter(retired=False))
        return search_items(queryset, search_term), False

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        offered = availability.among(items := list(changelist.result_list))
        brands = dict(BRANDS.filter(item__in=items).values_list("item", "value"))
        for item in items:
            item.offered, item.brand = item in offered, brands.get(item.pk)
        return changelist

    @admin.display(description=gettext_lazy("brand"))
    def brand(self, item: Any) -> str | None:
        return item.brand

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        picking = getattr(request.resolver_match, "url_name", "") == "autocomplete"
        return may(request, "view_item") or (picking and any(may(request, p) for p in PICKERS))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """A copy of the site's product would be back at once, without its history and rules. So
        would an imported one with the next file."""
        is_kept = obj and (obj.catalog or Rule.objects.filter(Q(item=obj) | Q(target=obj)).exists())
        return not is_kept and super().has_delete_permission(request, obj)

    def tools(self, request: HttpRequest, obj: Any) -> list[Tool]:
        if not obj:
            return [Tool(_("Catalogue health"), self.url("item_health"))]
        tools = []
        placement = Placement.objects.filter(goal=Goal.ALIKE).order_by("pk").first()
        if placement and may(request, "view_preview"):
            url = self.url("preview_changelist", placement=placement.pk, items=obj.pk)
            tools.append(Tool(_("Preview"), url))
        if may(request, "view_audience"):
            tools.append(Tool(_("Audience"), self.url("audience_changelist", item=obj.pk, m=100)))
        if may(request, "add_rule"):
            tools.append(Tool(_("Pin or block"), self.url("rule_add", target=obj.pk)))
        return [*tools, Tool(_("History"), self.url("item_history", obj.pk))]

    def tables(self, request: HttpRequest, obj: Any) -> list[PageTable]:
        if not obj:
            return []
        obj.offered = bool(availability.among([obj]))
        facts = [obj.key, obj.catalog or _("Imported"), status(obj), ago(obj.changed_at)]
        values = [
            [readable(a.name), a.value[:500], a.get_kind_display()] for a in obj.attributes.all()
        ]
        note = _(
            "This is a copy. Change the product in your shop, or in the file that it came from."
        )
        return [
            PageTable(
                _("Summary"), [_("Key"), _("Catalogue"), _("Status"), _("Changed")], [facts], note
            ),
            PageTable(
                _("Attributes"),
                [_("Name"), _("Value"), _("Kind")],
                values,
                note=obj.description[:2000],
                empty=_("It has no attributes."),
            ),
        ]

    @view("health/", "view_item")
    def health(self, request: HttpRequest) -> Any:
        from recframework.admin.diagnosis.health import examine
        from recframework.engine import snapshot_cache

        title = _("Catalogue health")
        if not snapshot_cache.newest_fitted():
            unbuilt = Notice(_("Nothing has been built yet."), build_now(self, request))
            return self.page(request, "page", title, notices=[unbuilt])
        snapshot = snapshot_cache.current_scorers().snapshot
        found = snapshot.data.remember("health", lambda: examine(snapshot))
        ids = [*found.featureless[:LISTED], *(stray.item for stray in found.strays[:LISTED])]
        items = Item.objects.defer("description").in_bulk(ids)

        def table(
            title: str, note: str, columns: list[str], rows: list[Any], count: int
        ) -> PageTable:
            return PageTable(
                f"{title} ({number(count)})", columns, rows[:LISTED], note, _("None found.")
            )

        strays = [
            [
                self.link(request, items[s.item]),
                readable(s.attribute),
                s.tagged,
                s.company,
                percent(s.share),
                s.orders,
            ]
            for s in found.strays[:LISTED]
            if s.item in items
        ]
        spellings = [
            [readable(name), ", ".join(f"“{value}” ×{number(count)}" for value, count in variants)]
            for name, variants in found.spellings[:LISTED]
        ]
        tables = [
            table(
                _("Tags that disagree with orders"),
                _("Others with its tag are bought together, but not this one. Is the tag right?"),
                [
                    *(_("Product"), _("Attribute"), _("Tagged"), _("Bought with")),
                    *figures(_("Share"), _("Orders")),
                ],
                strays,
                len(found.strays),
            ),
            table(
                _("Products with no usable features"),
                _("They share no attribute or word with another product, so nothing is like them."),
                [_("Product"), _("Key")],
                [
                    [self.link(request, items[pk]), items[pk].key]
                    for pk in found.featureless
                    if pk in items
                ],
                len(found.featureless),
            ),
            table(
                _("Attributes that say nothing"),
                _("They cannot tell which products are alike."),
                [_("Attribute"), _("Why")],
                [[readable(name), why] for name, why in found.silent],
                len(found.silent),
            ),
            table(
                _("One value, several spellings"),
                _("We treat them as one, but your shop’s own filters may not."),
                [_("Attribute"), _("Spellings")],
                spellings,
                len(found.spellings),
            ),
        ]
        return self.page(request, "page", title, tables=tables)
