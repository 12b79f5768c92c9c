"""What makes products alike: the extractors, and what each attribute weighs."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponseRedirect
from django.utils.html import format_html
from django.utils.translation import gettext as _

from recframework.admin.kit import charts
from recframework.admin.kit.base import Admin, may
from recframework.admin.kit.fields import attribute_field
from recframework.admin.kit.launching import build_needed, notices_of, status_of
from recframework.admin.kit.params import ConfiguredAdmin
from recframework.admin.kit.parts import Notice, PageTable, Tool, figures, number, percent
from recframework.conf import setting
from recframework.core.words import readable
from recframework.engine.reports import BuildReport
from recframework.models import Extractor, Facet

EXAMPLES = 12


class ExtractorAdmin(ConfiguredAdmin):
    list_display = ["name", "what_it_does", "parameters", "enabled", "weight"]
    list_editable = ["enabled", "weight"]
    own_fields = ["name", "enabled", "weight"]
    actions = None

    def installed(self) -> dict[str, Any]:
        from recframework.engine import plugins

        return plugins.extractors()

    def tools(self, request: HttpRequest, obj: Any) -> list[Tool]:
        if obj or not may(request, "view_item"):
            return []
        return [Tool(_("Catalogue health"), self.url("item_health"))]

    def notices(self, request: HttpRequest, obj: Any) -> list[Notice]:
        status = status_of(request)
        found = notices_of(self, request, [*status.failures(), *status.featureless()])
        return super().notices(request, obj) + found + build_needed(self, request)

    def tables(self, request: HttpRequest, obj: Any) -> list[PageTable]:
        from recframework.engine.snapshot_cache import newest_fitted

        if obj:
            return []
        run = newest_fitted()
        kept = {
            row["attribute"]: row
            for row in BuildReport.from_json(run.report if run else {}).features
        }
        facets = {facet.name: facet for facet in Facet.objects.all()}
        for name in facets:
            kept.setdefault(name, {"features": 0, "share": 0, "top": []})
        top = max((row["share"] for row in kept.values()), default=0)
        rows = [
            [
                self._name(request, facets.get(name) or Facet(name=name)),
                number(facets[name].weight if name in facets else 1, -2) if name else "",
                percent(row["share"]),
                charts.bar(row["share"], top),
                number(row["features"]),
                ", ".join(label for label, _items in row["top"][:EXAMPLES]),
            ]
            for name, row in sorted(kept.items(), key=lambda pair: -pair[1]["share"])
        ]
        columns = [_("Attribute"), *figures(_("Weight"), _("Share")), ""]
        columns += [*figures(_("Features kept")), _("The strongest")]
        note = _("Its share of what makes products alike, at the last build.")
        add = [Tool(_("Set a weight"), self.url("facet_add"))] * may(request, "add_facet")
        empty = _("The first build fills this in.")
        return [PageTable(_("What each attribute weighs"), columns, rows, note, empty, add)]

    def _name(self, request: HttpRequest, facet: Facet) -> str:
        if not facet.name:
            return _("Title and description")
        name = readable(facet.name)
        private = facet.private or facet.name in setting("PRIVATE_ATTRIBUTES")
        label = _("%(name)s (private)") % {"name": name} if private else name
        if facet.pk:
            return self.link(request, facet, label)
        if not facet.pk and may(request, "add_facet"):
            return format_html('<a href="{}">{}</a>', self.url("facet_add", name=facet.name), label)
        return label


class FacetForm(forms.ModelForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "name" in self.fields:
            self.fields["name"] = attribute_field(self.fields["name"], self.instance.name)


class FacetAdmin(Admin):
    linked_from = Extractor
    form = FacetForm
    list_display = ["name", "weight", "private"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        if self.may_open(request, Extractor):
            return HttpResponseRedirect(self.url("extractor_changelist"))
        return super().changelist_view(request, extra_context)
