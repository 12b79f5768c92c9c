"""Slots on a page, and the rules that staff set for them."""

from datetime import datetime, time

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from recframework.core.goals import Goal
from recframework.core.keys import MAX_KEY_LENGTH
from recframework.models.items import Item
from recframework.models.strategies import GOALS, Strategy
from recframework.models.validators import between

MAX_LENGTH = 100  # results in one answer


class Filler(models.TextChoices):
    """What fills a placement, for everyone or in one arm of an experiment."""

    STRATEGY = "strategy", _("The strategy")
    NOTHING = "nothing", _("Nothing")
    SITE = "site", _("The site itself")


class Placement(models.Model):
    class Diversity(models.TextChoices):
        OFF = "off", _("Off")
        MILD = "mild", _("Mild: a few near-duplicates at most")
        STRONG = "strong", _("Strong: one of each set of near-duplicates")

    name = models.SlugField(
        _("name"), max_length=100, unique=True, help_text=_("What templates call it.")
    )
    goal = models.CharField(_("goal"), max_length=20, choices=GOALS)
    strategy = models.ForeignKey(
        Strategy, models.PROTECT, related_name="placements", verbose_name=_("strategy")
    )
    filled_by = models.CharField(
        _("filled by"), max_length=8, choices=Filler, default=Filler.STRATEGY
    )
    heading = models.CharField(_("heading"), max_length=200, blank=True)
    length = models.PositiveSmallIntegerField(
        _("length"), default=8, validators=[MinValueValidator(1), MaxValueValidator(MAX_LENGTH)]
    )
    top_up = models.BooleanField(
        _("top up a short list"),
        default=True,
        help_text=_("Untick to use a fallback only when there is nothing else to show."),
    )
    repeats = models.BooleanField(
        _("allow repeats"),
        default=False,
        help_text=_("Let a personal list show what the person has already bought or rated."),
    )
    diversity = models.CharField(
        _("diversity"), max_length=6, choices=Diversity, default=Diversity.OFF
    )
    cap_attribute = models.CharField(
        _("limit by attribute"),
        max_length=MAX_KEY_LENGTH,
        blank=True,
        help_text=_("For example the brand, so that one brand cannot fill the list."),
    )
    cap = models.PositiveSmallIntegerField(
        _("at most"),
        default=2,
        validators=[MinValueValidator(1)],
        help_text=_("Products that may share a value of that attribute."),
    )
    new_every = models.PositiveSmallIntegerField(
        _("room for new products"),
        default=0,
        help_text=_("Give one place in this many to a fitting product with no sales yet. 0: none."),
    )

    catalogs = models.JSONField(
        _("draws on"), default=list, blank=True, help_text=_("Tick none to draw on all products.")
    )
    after = models.JSONField(
        _("comes after"),
        default=list,
        blank=True,
        help_text=_("Placements above it on the page. It leaves out what they show, but for pins."),
    )
    rest_days = models.PositiveSmallIntegerField(
        _("days of rest"),
        default=0,
        validators=[MaxValueValidator(365)],
        help_text=_("Leave out what a person was sent in a mailing within so many days. 0: never."),
    )
    rest_after = models.PositiveSmallIntegerField(
        _("also rest after"),
        default=0,
        help_text=_("Or saw here on this many of those days, without a click. 0: never."),
    )

    class Meta:
        ordering = ["name"]
        verbose_name = _("placement")
        verbose_name_plural = _("placements")

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if Placement.objects.filter(pk=self.pk).exclude(goal=self.goal).exists():
            raise ValidationError(_("Its goal cannot change: the site's pages rely on it."))
        if self.goal == Goal.BUY_AGAIN and not self.repeats:
            raise ValidationError({"repeats": _("A list of things to buy again needs repeats.")})
        if (self.rest_after or 0) > (self.rest_days or 0):
            raise ValidationError({"rest_after": _("It cannot be more than the days of rest.")})
        for name in ("catalogs", "after"):
            names = getattr(self, name)
            if not isinstance(names, list) or not all(isinstance(each, str) for each in names):
                raise ValidationError({name: _("Give a list of names.")})


class Fallback(models.Model):
    """A strategy that fills the places that those before it left empty."""

    placement = models.ForeignKey(Placement, models.CASCADE, related_name="fallbacks")
    strategy = models.ForeignKey(
        Strategy, models.PROTECT, related_name="fallback_for", verbose_name=_("strategy")
    )
    position = models.PositiveSmallIntegerField(_("position"), default=0)

    class Meta:
        ordering = ["position", "pk"]
        verbose_name = _("fallback")
        verbose_name_plural = _("fallbacks")

    def __str__(self) -> str:
        return self.strategy.name


class Rule(models.Model):
    """Pin, block, boost and bury act on `target`, or on products whose `attribute` has `value`,
    which may compare a number."""

    END_OF_DAY = time(23, 59, 59)  # when a rule ends, if only its last day is given

    class Action(models.TextChoices):
        PIN = "pin", _("Pin at a position")
        SHOW = "show", _("Show products with this value first")
        BLOCK = "block", _("Block")
        BOOST = "boost", _("Boost")
        BURY = "bury", _("Bury")
        HIGH = "high", _("Lean towards a high number")
        LOW = "low", _("Lean towards a low number")
        ONLY = "only", _("Only products with this value")
        SAME = "same", _("Only the same value as the product on the page")
        DIFFERENT = "different", _("Only a different value from the product on the page")
        RANGE = "range", _("Only a number near that of the product on the page")

    NUMERIC = (Action.RANGE, Action.HIGH, Action.LOW)  # their attribute must be a number

    name = models.CharField(_("name"), max_length=200, unique=True)
    action = models.CharField(_("action"), max_length=9, choices=Action)
    placement = models.ForeignKey(
        Placement,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="rules",
        verbose_name=_("placement"),
        help_text=_("Leave empty for all placements."),
    )
    item = models.ForeignKey(
        Item,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("on the page of"),
        help_text=_("Leave empty for all products."),
    )
    page_attribute = models.CharField(
        _("on the pages of products whose"), max_length=MAX_KEY_LENGTH, blank=True
    )
    page_value = models.CharField(
        _("is"),
        max_length=MAX_KEY_LENGTH,
        blank=True,
        help_text=_("Such as category and Cameras. In a cart, one such product is enough."),
    )
    target = models.ForeignKey(
        Item, models.CASCADE, null=True, blank=True, related_name="+", verbose_name=_("product")
    )
    position = models.PositiveSmallIntegerField(
        _("position"), default=1, validators=[MinValueValidator(1), MaxValueValidator(MAX_LENGTH)]
    )
    attribute = models.CharField(_("attribute"), max_length=MAX_KEY_LENGTH, blank=True)
    value = models.CharField(_("value"), max_length=MAX_KEY_LENGTH, blank=True)
    strength = models.FloatField(
        _("strength"),
        default=3,
        validators=between(1),
        help_text=_("With 3, a boost lifts place 9 to place 3, and burying drops 3 to 9."),
    )
    lowest = models.PositiveIntegerField(_("from (%)"), null=True, blank=True)
    highest = models.PositiveIntegerField(_("up to (%)"), null=True, blank=True)
    starts_at = models.DateTimeField(_("starts"), null=True, blank=True)
    ends_at = models.DateTimeField(_("ends"), null=True, blank=True)

    class Meta:
        ordering = ["pk"]
        verbose_name = _("rule")
        verbose_name_plural = _("rules")

    def __str__(self) -> str:
        return self.name

    def is_current(self, now: datetime) -> bool:
        """Whether it has started and not yet ended."""
        return (self.starts_at or now) <= now and not (self.ends_at and self.ends_at <= now)

    def clean(self) -> None:
        errors = {}
        if self.action == self.Action.PIN:
            if not self.target_id:
                errors["target"] = _("Choose the product to pin.")
        elif self.action in (self.Action.BLOCK, self.Action.BOOST, self.Action.BURY):
            if bool(self.target_id) == bool(self.attribute and self.value):
                errors["target"] = _("Choose either a product, or an attribute and its value.")
        elif self.action in (self.Action.SHOW, self.Action.ONLY):
            if not (self.attribute and self.value):
                errors["value"] = _("Choose an attribute and its value.")
        elif self.action and not self.attribute:
            errors["attribute"] = _("Choose the attribute to compare.")
        if self.action == self.Action.RANGE:
            if self.lowest is None and self.highest is None:
                errors["lowest"] = _("Give at least one end of the range.")
            elif self.highest is not None and (self.lowest or 0) > self.highest:
                errors["highest"] = _("The range ends before it starts.")
        if bool(self.page_attribute) != bool(self.page_value):
            errors["page_value"] = _("Give both the attribute and its value, or neither.")
        if self.starts_at and self.ends_at and self.ends_at <= self.starts_at:
            errors["ends_at"] = _("The rule ends before it starts.")
        if errors:
            raise ValidationError(errors)
