"""Form fields that several pages have."""

from typing import Any

from django import forms
from django.contrib.admin.widgets import AutocompleteSelect, AutocompleteSelectMultiple
from django.urls import reverse
from django.utils.translation import gettext as _

from recframework.admin.kit.names import labelled, name_people
from recframework.core.words import readable
from recframework.models import Attribute, Interaction, Item, Rule, Visitor


def item_field(site: Any, **options: Any) -> forms.Field:
    widget = AutocompleteSelect(Rule._meta.get_field("target"), site)
    return forms.ModelChoiceField(labelled(Item.objects.counted()), widget=widget, **options)


def items_field(site: Any, **options: Any) -> forms.Field:
    widget = AutocompleteSelectMultiple(Rule._meta.get_field("target"), site)
    return forms.ModelMultipleChoiceField(
        labelled(Item.objects.counted()), widget=widget, **options
    )


class PersonSelect(AutocompleteSelect):
    def get_url(self) -> str:
        return reverse("admin:recframework_visitor_suggest", current_app=self.admin_site.name)


class PersonField(forms.ModelChoiceField):
    def __init__(self, site: Any, **options: Any) -> None:
        widget = PersonSelect(Interaction._meta.get_field("visitor"), site)
        super().__init__(Visitor.objects.all(), widget=widget, **options)

    def label_from_instance(self, obj: Any) -> str:
        return name_people([obj])[obj.pk]


def attribute_field(plain: forms.Field, current: str) -> forms.Field:
    """A choice of the catalogue's attributes in place of a text box, where a typo does nothing."""
    names = {*Attribute.objects.order_by().values_list("name", flat=True).distinct(), current}
    choices = [("", _("(none)")), *((name, readable(name)) for name in sorted(names) if name)]
    like: Any = {"label": plain.label, "help_text": plain.help_text, "required": plain.required}
    return forms.ChoiceField(choices=choices, **like)
