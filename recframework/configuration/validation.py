"""The one check of the configuration, for forms, files and buttons alike.

A model's `clean` looks at one row. This looks at all that is stored, once a change is made and
before it is committed, so nothing that depends on the change is missed. Imports the engine.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from recframework import db, sdk
from recframework.configuration import PARAMETER
from recframework.core.conditions import condition
from recframework.core.goals import Goal
from recframework.engine import plugins
from recframework.engine.plan import misfit, targets_of
from recframework.hosts import registry
from recframework.models import Attribute, Extractor, Placement, Rule, Strategy
from recframework.serving.attributes import mismatch


class Fault(NamedTuple):
    obj: Any
    field: str
    text: str

    def __str__(self) -> str:
        kind, field = capfirst(self.obj._meta.verbose_name), self.field.removeprefix(PARAMETER)
        return f"{kind} “{self.obj}”{f', {field}' if field != self.field else ''}: {self.text}"


class Invalid(Exception):
    def __init__(self, faults: list[Fault]) -> None:
        super().__init__(" ".join(map(str, faults)))
        self.faults = faults


@contextmanager
def checked() -> Iterator[None]:
    """Undo what is done inside and raise `Invalid`, if it brings a fault. One that was there
    before stands in nobody's way."""
    with db.locked():
        known = set(faults())
        yield
        if new := [fault for fault in faults() if fault not in known]:
            raise Invalid(new)


def faults() -> Iterator[Fault]:
    for extractor in Extractor.objects.all():
        yield from _of_plugin(extractor, plugins.extractors())
        if extractor.enabled and extractor.plugin not in plugins.extractors():
            yield Fault(extractor, "enabled", plugins.why_missing(extractor.plugin, "extractor"))
    for strategy in Strategy.objects.prefetch_related("parts"):
        yield from _of_plugin(strategy, plugins.recommenders())
        is_hybrid = issubclass(plugins.recommenders().get(strategy.plugin, object), sdk.Combiner)
        if is_hybrid and not any(p.weight > 0 and not p.refines for p in strategy.parts.all()):
            text = _("A hybrid needs a part that has a weight above 0 and does not only reorder.")
            yield Fault(strategy, "", text)
        elif not is_hybrid and strategy.plugin in plugins.recommenders() and strategy.parts.all():
            yield Fault(strategy, "", _("Only a hybrid has parts."))
    found = Placement.objects.select_related("strategy").prefetch_related("fallbacks__strategy")
    placements = {placement.name: placement for placement in found}
    for placement in placements.values():
        yield from _of_placement(placement)
    yield from _of_order(placements)
    for rule in Rule.objects.all():
        own = rule.attribute, rule.value, rule.action in Rule.NUMERIC
        for name, value, numeric in (own, (rule.page_attribute, rule.page_value, False)):
            if (numeric or condition(value).is_inequality) and (
                why := mismatch(name, value, numeric)
            ):
                yield Fault(rule, "", why)


def _of_plugin(row: Strategy | Extractor, installed: dict[str, Any]) -> Iterator[Fault]:
    if not isinstance(row.params, dict):
        yield Fault(row, "", _("params must map names to values."))
    elif plugin := installed.get(row.plugin):
        refused = plugins.refusals(plugin, row.params)
        for name, value in row.params.items() if not refused else ():
            declared = plugin.Params.model_fields.get(name)
            if declared and declared.json_schema_extra == {"names": "number"}:
                refused |= {name: why} if (why := _unknown_number(value)) else {}
        yield from (Fault(row, name and PARAMETER + name, why) for name, why in refused.items())


def _unknown_number(name: str) -> str:
    is_unknown = _is_unknown(name, number__isnull=False)
    return _("No product has a number for “%s”.") % name if is_unknown else ""


def _is_unknown(name: str, **conditions: Any) -> bool:
    """Before the first sync nothing is known, so any name passes."""
    values = Attribute.objects.all()
    return values.exists() and not values.filter(name__iexact=name, **conditions).exists()


def _of_placement(placement: Placement) -> Iterator[Fault]:
    if why := misfit(placement.strategy, placement):
        yield Fault(placement, "strategy", why)
    for fallback in placement.fallbacks.all():
        if why := misfit(fallback.strategy, placement):
            yield Fault(placement, "", why)
    for label in sorted(set(placement.catalogs) - registry.catalogs.keys()):
        yield Fault(placement, "catalogs", _("No Catalog is named “%s”.") % label)
    if (name := placement.cap_attribute) and _is_unknown(name):
        yield Fault(placement, "cap_attribute", _("No product has the attribute “%s”.") % name)
    used = {spec.plugin for target in targets_of(placement) for spec in target.spec.walk()}
    for name in sorted(used - plugins.recommenders().keys()):
        yield Fault(placement, "strategy", plugins.why_missing(name, "recommender"))


def _of_order(placements: dict[str, Placement]) -> Iterator[Fault]:
    on_pages = {name for name, each in placements.items() if Goal(each.goal).is_served}
    for placement in placements.values():
        for name in (name for name in placement.after if name not in on_pages):
            yield Fault(placement, "after", _("No placement on a page is named “%s”.") % name)
    try:
        TopologicalSorter({name: each.after for name, each in placements.items()}).prepare()
    except CycleError as error:
        text = _("It would come after itself: %s.") % ", ".join(error.args[1])
        yield Fault(placements[error.args[1][0]], "after", text)
