from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils.translation import gettext as _

HEAVIEST = 1_000_000


def is_a_number(value: float) -> None:
    if value != value:  # NaN, which passes every comparison
        raise ValidationError(_("Enter a number."))


def between(least: int, most: int = HEAVIEST) -> list[Any]:
    return [is_a_number, MinValueValidator(least), MaxValueValidator(most)]
