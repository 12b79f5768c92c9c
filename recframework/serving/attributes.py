"""Finding products by an attribute, for rules and for the API's filters."""

from django.db.models import Q, QuerySet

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
