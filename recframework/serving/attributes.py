"""Finding products by an attribute, for rules and for the API's filters."""

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from recframework.core.conditions import condition
from recframework.core.words import fold
from recframework.models import Attribute

LOOKUPS = {"eq": "exact", "le": "lte", "ge": "gte", "lt": "lt", "gt": "gt"}


def matching(name: str, value: str) -> QuerySet[Attribute]:
    """The values of live items that a condition holds for, in any letter case."""
    values, wanted = (
        Attribute.objects.filter(name__iexact=name, item__retired=False),
        condition(value),
    )
    spelt = values.filter(number=None).values_list("value", flat=True).distinct()
    holds = Q(value__in=[each for each in spelt if fold(each) == wanted.text])
    if wanted.comparison:
        holds |= Q(**{f"number__{LOOKUPS[wanted.comparison]}": wanted.bound})
    return values.filter(holds)


def mismatch(name: str, value: str, numeric: bool = False) -> str:
    """Why a condition could never hold, or "": it compares words, or gives a word for a number."""
    values = Attribute.objects.filter(name__iexact=name)
    if not values.exists() or (value and matching(name, value).exists()):
        return ""
    is_number, wanted = values.exclude(number=None).exists(), condition(value)
    if not is_number and (numeric or wanted.is_inequality):
        return _("“%s” is not a number.") % name
    if is_number and value and not wanted.comparison:
        return _("Write a number or a comparison, such as 20, >0.5 or <=1000.")
    return ""
