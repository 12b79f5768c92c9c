"""Who should hear about a product."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.utils.text import slugify
from django.utils.translation import gettext as _

from recframework.admin.kit.base import Page, may, view
from recframework.admin.kit.fields import item_field
from recframework.admin.kit.launching import build_now
from recframework.admin.kit.names import name_of
from recframework.admin.kit.parts import Notice, PageTable, Tool, download, figures, number
from recframework.engine.stages import StrategyError
from recframework.hosts.handles import email_of, named
from recframework.hosts.identity import person_digest
from recframework.models import Strategy, Visitor

ON_THE_PAGE = 200
COLUMNS = ["rank", "kind", "key", "username", "email", "score", "reason"]


class AudienceForm(forms.Form):
    def __init__(self, data: Any, site: Any) -> None:
        from recframework.engine.audience import MAX_AUDIENCE

        super().__init__(data or None)
        self.fields["item"] = item_field(site, label=_("Product"))
        self.fields["m"] = forms.IntegerField(
            label=_("People"), initial=100, min_value=1, max_value=MAX_AUDIENCE, required=False
        )
        self.fields["strategy"] = forms.ModelChoiceField(
            Strategy.objects.all(), required=False, label=_("Strategy"), empty_label=_("The usual")
        )

    def members(self) -> list[Any] | None:
        """The audience, or None with an error on the form."""
        from recframework.engine.audience import audience
        from recframework.engine.snapshot_cache import newest_fitted

        if not self.is_valid():
            return None
        asked = self.cleaned_data
        try:
            if not newest_fitted():  # it would read the whole shop inside this request
                raise LookupError(_("Audiences come from the last build, and there is none yet."))
            return audience(asked["item"], asked["m"] or 100, strategy=asked["strategy"])
        except (LookupError, StrategyError) as error:
            self.add_error(None, str(error))
            return None


class AudienceAdmin(Page):
    @view("", "view_audience")
    def changelist(self, request: HttpRequest) -> Any:
        from recframework.engine.snapshot_cache import newest_fitted

        form = AudienceForm(request.GET, self.admin_site)
        members = form.members()
        tables = [] if members is None else [self._table(request, form, members)]
        unbuilt = Notice(_("Nothing has been built yet."), build_now(self, request))
        context = {"form": form, "tables": tables, "notices": [] if newest_fitted() else [unbuilt]}
        return self.page(request, "page", _("Audiences"), submit=_("Find people"), **context)

    @view("download/", "view_audience", methods="POST")
    def download(self, request: HttpRequest) -> HttpResponse:
        from recframework.files.writers import csv_lines

        form = AudienceForm(request.POST, self.admin_site)
        if (members := form.members()) is None:
            messages.error(request, " ".join(str(e) for each in form.errors.values() for e in each))
            return self.back(request)
        item = form.cleaned_data["item"]
        self.record(request, item, _("Downloaded an audience of %(n)s.") % {"n": len(members)})
        rows = (
            [
                rank,
                *named(m.key, m.user),
                _username(m),
                email_of(m.user) or "",
                round(m.score, 6),
                m.reason,
            ]
            for rank, m in enumerate(members, 1)
        )
        headers = download(f"audience-{slugify(item)[:60]}.csv")
        return HttpResponse(csv_lines(COLUMNS, rows), "text/csv; charset=utf-8", headers=headers)

    def _table(self, request: HttpRequest, form: AudienceForm, members: list[Any]) -> PageTable:
        shown, pages = members[:ON_THE_PAGE], {}
        if may(request, "view_visitor"):
            visitors = Visitor.objects.filter(digest__in=list(map(_digest, shown)))
            pages = {visitor.digest: visitor for visitor in visitors}
        rows = []
        for rank, member in enumerate(shown, 1):
            name, visitor = _username(member) or member.key, pages.get(_digest(member))
            person = self.link(request, visitor, name) if visitor else name
            rows.append([rank, person, member.reason, member.strategy, number(member.score, 3)])
        note = _("People who do not have it yet, best first. Those who opted out are never here.")
        if len(members) > len(shown):
            counts = {"shown": len(shown), "all": number(len(members))}
            note += " " + _("These are the first %(shown)s; the download has all %(all)s.") % counts
        post = {name: request.GET.get(name, "") for name in form.fields}
        tools = [Tool(_("Download CSV"), self.url("audience_download"), post)] * bool(members)
        columns = [">#", _("Person"), _("Reason"), _("Source"), *figures(_("Score"))]
        empty = _("Nobody's history points to this product.")
        return PageTable(str(form.cleaned_data["item"]), columns, rows, note, empty, tools)


def _digest(member: Any) -> Any:
    return person_digest(member.user or member.key)


def _username(member: Any) -> str:
    return name_of(member.user) if member.user else ""
