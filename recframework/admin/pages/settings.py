"""The two switches, the schedule, retention, and moving the configuration between sites."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework.admin.kit.base import Admin, may, view
from recframework.admin.kit.launching import tell_experiments
from recframework.admin.kit.parts import Notice, PageTable, Tool, download, number
from recframework.conf import kind_weights
from recframework.models import Control, Retention

MOVED = ("extractor", "facet", "strategy", "placement", "rule")
TO_DUMP = [f"view_{model}" for model in MOVED]
TO_LOAD = [f"{verb}_{model}" for verb in ("add", "change") for model in MOVED]


class LoadForm(forms.Form):
    file = forms.FileField(label=gettext_lazy("File"))
    check = forms.BooleanField(
        label=gettext_lazy("Only show what would change"), initial=True, required=False
    )


class SettingsForm(forms.ModelForm):
    """It sends back what it showed, so that only what was changed in it is saved."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.show_hidden_initial = (
                not self.is_bound or self.add_initial_prefix(name) in self.data
            )


class ControlAdmin(Admin):
    form = SettingsForm
    fieldsets = [
        (
            gettext_lazy("Switches"),
            {
                "fields": ["widgets", "tracking"],
                "description": gettext_lazy("Both act on the next request, with no deploy."),
            },
        ),
        (gettext_lazy("Schedule"), {"fields": ["build_every", "refresh_every", "learn_every"]}),
    ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied
        return HttpResponseRedirect(self.url("control_change", 1))

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        Control.change(**{name: form.cleaned_data[name] for name in form.changed_data})
        tell_experiments()

    def tools(self, request: HttpRequest, obj: Any) -> list[Tool]:
        dump = [Tool(_("Download configuration"), self.url("control_dump"))]
        load = [Tool(_("Load configuration"), self.url("control_load"))]
        return dump * may(request, *TO_DUMP) + load * may(request, *TO_LOAD)

    def tables(self, request: HttpRequest, obj: Any) -> list[PageTable]:
        if not self.may_open(request, Retention):
            return []
        rows = [
            [self.link(request, row), number(row.days)]
            for row in Retention.objects.order_by("kind")
        ]
        add = [Tool(_("Add a period"), self.url("retention_add"))] * may(request, "add_retention")
        note = _("Each full build deletes older interactions of these kinds.")
        empty = _("Everything is kept for ever.")
        return [PageTable(_("Retention"), [_("Kind"), _("Days to keep")], rows, note, empty, add)]

    @view("dump/", *TO_DUMP)
    def dump(self, request: HttpRequest) -> HttpResponse:
        from recframework.configuration import transfer

        headers = download("recommendations.json")
        return HttpResponse(transfer.dump(), "application/json", headers=headers)

    @view("load/", *TO_LOAD, methods="GET HEAD POST")
    def load(self, request: HttpRequest) -> Any:
        from recframework.configuration import transfer

        form = LoadForm(request.POST, request.FILES) if request.method == "POST" else LoadForm()
        text = _(
            "Features, strategies, placements and rules in the file are added, or replace those of "
            "the same name. Nothing else is touched. A file with a fault changes nothing."
        )
        context: dict[str, Any] = {"form": form, "notices": [Notice(text, level="info")]}
        if form.is_valid():
            check = form.cleaned_data["check"]
            try:
                changes = transfer.load(form.cleaned_data["file"], dry_run=check)
            except transfer.InvalidConfiguration as error:
                form.add_error(None, str(error))
            else:
                rows = [[c.obj._meta.verbose_name, str(c.obj), c.summary] for c in changes]
                title = _("What would change") if check else _("What changed")
                columns = [_("Kind"), _("Name"), _("Change")]
                context["tables"] = [PageTable(title, columns, rows, empty=_("Nothing."))]
                if not check:
                    for change in changes:
                        self.record(request, change.obj, _("From a file: %s") % change.summary)
                    messages.success(request, _("Loaded. The overview says if a build is needed."))
        return self.page(
            request, "page", _("Load configuration"), submit=_("Load"), post=True, **context
        )


class RetentionAdmin(Admin):
    linked_from = Control
    opened_by = tuple(f"{verb}_retention" for verb in ("view", "add", "change", "delete"))
    list_display = ["kind", "days"]
    fieldsets = [
        (
            None,
            {
                "fields": ["kind", "days"],
                "description": gettext_lazy(
                    "Each full build deletes older interactions of this kind, and rolling back "
                    "does not restore them. Your shop’s own tables are not touched."
                ),
            },
        )
    ]

    def formfield_for_dbfield(self, db_field: Any, request: Any, **kwargs: Any) -> Any:
        if db_field.name == "kind":
            return forms.ChoiceField(label=_("Kind"), choices=[(k, k) for k in kind_weights()])
        return super().formfield_for_dbfield(db_field, request, **kwargs)
