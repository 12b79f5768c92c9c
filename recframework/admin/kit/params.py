"""A plugin's `Params` as form fields, and the admin class of whatever has a plugin."""

import inspect
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework.admin.kit.checking import CheckedAdmin
from recframework.admin.kit.parts import Notice, PageTable, badge
from recframework.configuration import PARAMETER


class Lines(forms.CharField):
    """A list, typed as one value on each line."""

    widget = forms.Textarea(attrs={"rows": 4})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(str, value)) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        lines = (super().to_python(value) or "").splitlines()
        return [line.strip() for line in lines if line.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(self.prepare_value(initial)) != self.to_python(data)


class Pairs(Lines):
    """A mapping, typed as `name = value` on each line."""

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            value = [f"{name} = {each}" for name, each in value.items()]
        return super().prepare_value(value)

    def to_python(self, value: Any) -> Any:
        pairs = [line.rpartition("=") for line in super().to_python(value)]
        if not all(name for name, _sign, _value in pairs):
            raise forms.ValidationError(_("Write each line as: name = value"))
        return {name.strip(): each.strip() for name, _sign, each in pairs}


def param_fields(plugin: Any, stored: dict[str, Any]) -> dict[str, forms.Field]:
    """A field for each parameter. One of a shape that no field fits keeps its stored value."""
    schema, fields = plugin.Params.model_json_schema(by_alias=False), {}
    for name, default in plugin.Params().model_dump(mode="json").items():
        described = _resolved(schema["properties"].get(name, {}), schema)
        shown = default if isinstance(default, str | int | float) and default != "" else None
        help_text = [_(text).rstrip(".") + "."] if (text := described.get("description")) else []
        if shown is not None and not isinstance(shown, bool):
            help_text.append(_("Default: %(value)s.") % {"value": shown})
        common = {
            "label": capfirst(plugin.Params.model_fields[name].title or name.replace("_", " ")),
            "help_text": format_html("{}", " ".join(help_text)),  # the admin trusts help texts
            "initial": stored.get(name, default),
        }
        if field := _field(described, schema, common):
            fields[PARAMETER + name] = field
    return fields


def _resolved(described: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Without references, and with "or None" as the flag `optional`."""
    if options := described.get("anyOf") or described.get("allOf"):
        given = [option for option in options if option.get("type") != "null"]
        described = given[0] | described | {"optional": len(given) < len(options)}
    if "const" in described:
        described = described | {"enum": [described["const"]]}
    return schema.get("$defs", {}).get(described.get("$ref", "").rpartition("/")[2], {}) | described


def _field(described: dict[str, Any], schema: Any, common: dict[str, Any]) -> forms.Field | None:
    kind, optional = described.get("type"), described.get("optional", False)
    inner = described.get("items") or described.get("additionalProperties")
    inner = _resolved(inner, schema) if isinstance(inner, dict) else {}
    if values := described.get("enum") or inner.get("enum") if kind != "object" else None:
        by_text = {str(value): value for value in values}
        choices = [("", "---------")] * optional + [(text, text) for text in by_text]
        common |= {"choices": choices, "coerce": by_text.get}
        if kind == "array":
            return forms.TypedMultipleChoiceField(required=False, **common)
        return forms.TypedChoiceField(required=not optional, empty_value=None, **common)
    if kind == "boolean":
        return (forms.NullBooleanField if optional else forms.BooleanField)(
            required=False, **common
        )
    if kind in ("integer", "number"):
        common |= {"min_value": described.get("minimum"), "max_value": described.get("maximum")}
        number = forms.IntegerField if kind == "integer" else forms.FloatField
        return number(required=not optional, **common)
    if kind == "string":
        widget = forms.TextInput(attrs={"class": "vTextField"})
        empty = None if optional else ""
        return forms.CharField(required=False, empty_value=empty, widget=widget, **common)
    if inner.get("type") in ("string", "integer", "number", "boolean"):
        return (Lines if kind == "array" else Pairs)(required=False, **common)
    return None


class ConfiguredForm(forms.ModelForm):
    plugin_class: Any = None  # None: it is not installed, and its parameters stay as they are

    def clean(self) -> Any:
        from recframework.engine.plugins import refusals

        cleaned = super().clean() or {}
        if not (plugin := self.plugin_class):
            return cleaned
        values = {
            name: cleaned[PARAMETER + name]
            if PARAMETER + name in cleaned
            else self.instance.params[name]
            for name in plugin.Params.model_fields
            if PARAMETER + name in cleaned or name in self.instance.params
        }
        for name, why in refusals(plugin, values).items():
            self.add_error(PARAMETER + name if PARAMETER + name in self.fields else None, why)
        if not self.errors:
            self.instance.plugin = plugin.name
            params = plugin(**values).params
            self.instance.params = params.model_dump(mode="json", exclude_defaults=True)
        return cleaned


class ConfiguredAdmin(CheckedAdmin):
    """Adding starts with the choice of a plugin, which then decides the form."""

    form = ConfiguredForm
    own_fields: list[str]

    def installed(self) -> dict[str, Any]:
        raise NotImplementedError

    def plugin_of(self, request: HttpRequest, obj: Any) -> Any:
        return self.installed().get(obj.plugin if obj else request.GET.get("plugin", ""))

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if self.plugin_of(request, None) or not self.has_add_permission(request):
            return super().add_view(request, *args, **kwargs)
        rows = []
        for name, plugin in sorted(self.installed().items()):
            query = request.GET.copy()
            query["plugin"] = name
            rows.append(
                [format_html('<a href="?{}">{}</a>', query.urlencode(), name), about(plugin)]
            )
        table = PageTable(_("Installed plugins"), [_("Plugin"), _("What it does")], rows)
        return self.page(request, "page", _("Choose a plugin"), tables=[table], notices=unloaded())

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        plugin = self.plugin_of(request, obj)
        fields = self._fields(request, obj)
        kwargs["form"] = type(self.form.__name__, (self.form,), {"plugin_class": plugin, **fields})
        return super().get_form(request, obj, *args, **kwargs)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        plugin = self.plugin_of(request, obj)
        about_it = format_html("<b>{}</b>: {}", plugin.name, about(plugin)) if plugin else ""
        fieldsets = [(None, {"fields": self.own_fields, "description": about_it})]
        if names := list(self._fields(request, obj)) or ["parameters"] * bool(obj and obj.params):
            return [*fieldsets, (_("Parameters"), {"fields": names})]
        return fieldsets

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["parameters"]

    def _fields(self, request: HttpRequest, obj: Any) -> dict[str, forms.Field]:
        plugin = self.plugin_of(request, obj)
        if not plugin or (obj and not self.has_change_permission(request, obj)):
            return {}
        return param_fields(plugin, obj.params if obj else {})

    def notices(self, request: HttpRequest, obj: Any) -> list[Notice]:
        if obj and obj.plugin in self.installed():
            return []
        text = _("Its plugin, “%(name)s”, is not installed, so it cannot be built.")
        missing = [Notice(text % {"name": obj.plugin}, level="error")] if obj else []
        return missing + unloaded()

    @admin.display(description=gettext_lazy("changed from the defaults"))
    def parameters(self, obj: Any) -> str:
        return format_html_join(", ", "{} = {}", obj.params.items())

    @admin.display(description=gettext_lazy("what it does"))
    def what_it_does(self, obj: Any) -> str:
        if plugin := self.installed().get(obj.plugin):
            return about(plugin)
        return badge(_("“%(name)s” is not installed") % {"name": obj.plugin}, "error")


def about(plugin: Any) -> str:
    first_line = inspect.cleandoc(plugin.__doc__ or "").partition("\n")[0]
    return first_line and _(first_line)


def unloaded() -> list[Notice]:
    from recframework.engine import plugins

    text = _("The plugin %(name)s could not be loaded: %(why)s")
    return [
        Notice(text % {"name": failure.source, "why": failure.message}, level="error")
        for failure in plugins.failures()
    ]
