"""A placement's list as a shopper would get it, and why a product is not in it.

Both come from the function that ranks for the shop, so they cannot disagree with it.
Imports the engine.
"""

from collections import defaultdict
from copy import copy
from dataclasses import replace

import numpy as np
from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from recframework.admin.diagnosis.steps import why_left_out
from recframework.admin.kit.parts import number, percent
from recframework.conf import setting
from recframework.core import kinds
from recframework.core.keys import digest
from recframework.core.lists import CATALOGUE
from recframework.core.manifest import Manifest
from recframework.core.words import fold, readable
from recframework.engine import plugins
from recframework.engine.data.shoppers import Visitors
from recframework.engine.plan import Plan
from recframework.engine.publishing import published_manifest
from recframework.engine.status import Status
from recframework.hosts.reach import viewer
from recframework.models import Interaction, Item, Placement, Run, Strategy, Visitor
from recframework.serving import config
from recframework.serving.config import Slot
from recframework.serving.people import read_person
from recframework.serving.question import Ranking
from recframework.serving.ranking import SELECTION, rank
from recframework.serving.recommend import Call
from recframework.serving.results import Results
from recframework.serving.rules import PINNED, RuleBook
from recframework.serving.store import DatabaseStore

DEEP = 2_000  # places searched for a product; deeper than any stored list


def source_of(state: Status, placement: Placement, strategy: Strategy) -> Run | None:
    """The run whose lists best show a strategy as it is set now: the shop's, or else a trial."""
    target = state.target(strategy, placement)
    trials = Run.objects.filter(kind=Run.Kind.TRIAL, status=Run.Status.DONE).exclude(manifest={})
    # A trial's manifest also holds the shop's lists of the day, which it did not make.
    own = (run for run in trials if target.name in Plan.of(run).named)
    for run in (state.published, *own):
        if state.is_current(run, target) and not state.features_changed(run):
            return run
    return None


class Previewer:
    """One strategy in one placement, for one question. `run` has that strategy's lists."""

    def __init__(
        self,
        state: Status,
        placement: Placement,
        strategy: Strategy,
        run: Run | None,
        items: list[Item],
        visitor: Visitor | None,
        scope: str | None,
    ) -> None:
        self.target = state.target(strategy, placement)
        manifest = published_manifest()
        if run and run != state.published:
            trial = Manifest.from_json(run.manifest)
            own = {name: trial.entries[name] for name in (self.target.name, CATALOGUE)}
            manifest = replace(trial, entries=manifest.entries | own)
        self.config = config.load(manifest)
        self.slot = self.config.slot(placement, strategy)
        self.placement, self.strategy, self.items = placement, strategy, items
        # As a request for a page with these products would ask.
        if scope is None and not items:
            person = visitor and read_person(visitor.digest)
            scope = person.scope if person and person.scope is not None else self.config.scopes[0]
        if items and scope not in items[-1].scopes:
            scope = items[-1].scope
        call = Call(placement.name, items=items, scope=scope)
        self.question = call.question(self.config, self.slot, visitor, None)
        self.store = DatabaseStore(None, self.question.scope, viewer=viewer(visitor))

    def results(self) -> Results:
        ranking = self._rank(self.placement.length)
        return Results.of(ranking, self.placement.name, self.placement.heading)

    def cost_of_rules(self) -> str:
        """What they change in this list, in a few sentences; "" if nothing."""
        length, plain = self.placement.length, RuleBook(also_read=self.placement.cap_attribute)
        bare = replace(self.slot, rules=plain)
        before = [p.ref for p in rank(self.config, bare, self.question, self.store, length).picks]
        if (after := [pick.ref for pick in self._rank(length).picks]) == before:
            return ""
        counts = {"kept": len({*before} & {*after}), "all": len(before)}
        said = [_("The rules keep %(kept)s of the %(all)s products it would show.") % counts]
        own = rank(self.config, replace(bare, fallbacks=[]), self.question, self.store, DEEP).picks
        scores = {pick.ref: pick.score for pick in own}
        was, now = (
            sum(scores.get(ref, 0) / np.log2(place) for place, ref in enumerate(refs, 2))
            for refs in (before, after)
        )
        if was > 0:
            said.append(
                _("By the strategy’s scores, the list is %s as relevant.") % percent(now / was)
            )
        for name in sorted(self.slot.rules.names):
            means = [self._mean(refs, name) for refs in (before, after)]
            if None not in means:
                facts = {
                    "name": readable(name),
                    "was": number(means[0], 2),
                    "now": number(means[1], 2),
                }
                said.append(_("The average %(name)s goes from %(was)s to %(now)s.") % facts)
        return " ".join(said)

    def _mean(self, refs: list[str], name: str) -> float | None:
        found = (own[fold(name)] for own in self.store.attributes(refs, {name}).values())
        numbers = [n for values in found for _text, n in values if n is not None]
        return sum(numbers) / len(numbers) if numbers else None

    def why_not(self, item: Item) -> str:
        """The step that left a product out, in a sentence or two."""
        ref, length = item.ref, self.placement.length
        if place := _place(self._rank(length), ref):
            return _("It is shown, in place %(place)s.") % {"place": place}
        # Offered alone and as the last resort, it meets every step even if no list has it.
        last_resort = replace(self.slot, fills=True)
        alone = rank(self.config, last_resort, replace(self.question, within=[ref]), self.store, 1)
        # A limit that only a far longer list would reach is not why this one lacks it.
        unlimited = copy(self.placement)
        unlimited.cap_attribute = ""
        deep = self._rank(DEEP, replace(self.slot, placement=unlimited))
        if step := alone.left_out.get(ref) or deep.left_out.get(ref):
            return why_left_out(step, self.placement)
        if 0 < _place(deep, ref) <= length and self._is_at_its_limit(ref):
            return why_left_out(("limit", ""), self.placement)
        if not (place := _place(deep, ref)) or deep.picks[place - 1].strategy == SELECTION:
            return self._not_proposed(item)
        pick, plain = deep.picks[place - 1], copy(self.placement)
        plain.diversity = Placement.Diversity.OFF
        facts = {"place": place, "length": length, "rules": ", ".join(pick.rules)}
        sentences = [_("It comes in place %(place)s, and the list has %(length)s.") % facts]
        if self._is_at_its_limit(ref):
            sentences.append(why_left_out(("limit", ""), self.placement))
        if pick.rules:
            sentences.append(_("Rules that moved it: %(rules)s.") % facts)
        undiverse = replace(self.slot, placement=plain)
        if _place(rank(self.config, undiverse, self.question, self.store, length), ref):
            sentences.append(_("Diversity held it back: the list has near-duplicates of it."))
        elif pick.heading is not None and not self._proposes(ref):
            sentences = [self._not_proposed(item, _("Only a fallback has it.")), *sentences]
        return " ".join(sentences)

    def shoppers_with_both(self, refs: list[str]) -> dict[str, int]:
        """For each product, how many shoppers have both it and one that was asked about."""
        events = Interaction.objects.counted().exclude(visitor__opted_out=True).order_by()
        events = events.filter(kind__in=self.slot.goal.traits.pairs or kinds.OWNED)
        asked = events.filter(item__in=self.items)
        guests = asked.filter(visitor=None).exclude(basket="")
        by_digest = {digest(ref): ref for ref in refs}
        products = dict(
            Item.objects.filter(ref_digest__in=by_digest).values_list("pk", "ref_digest")
        )
        both = events.filter(item__in=products).filter(
            Q(visitor__in=asked.values("visitor"))
            | Q(visitor=None, basket__in=guests.values("basket"))
        )
        visitors = Visitors.read(Visitor.objects.filter(pk__in=both.values("visitor")))
        shared = np.where(visitors.handles, visitors.handles, visitors.digests)
        handles = dict(zip(visitors.ids.tolist(), shared.tolist(), strict=True))
        shoppers = defaultdict(set)
        for item, visitor, basket in both.values_list("item", "visitor", "basket"):
            shoppers[by_digest[products[item]]].add(handles.get(visitor) or basket)
        return {ref: len(shoppers[ref]) for ref in refs}

    def _needs_shoppers(self) -> bool:
        """Whether it finds products through other shoppers, so the two-shopper rule applies."""
        known = plugins.recommenders()
        finders = (known.get(spec.plugin) for spec in self.target.spec.walk() if not spec.refines)
        return bool(self.target.goal.traits.pairs) and any(p and p.behavioural for p in finders)

    def _proposes(self, ref: str) -> bool:
        alone = replace(self.slot, fallbacks=[])
        return bool(_place(rank(self.config, alone, self.question, self.store, DEEP), ref))

    def _not_proposed(self, item: Item, otherwise: str = "") -> str:
        text = _("“%(strategy)s” did not propose it.") % {"strategy": self.strategy}
        built = self.slot.primary and self.slot.primary.entry.at
        if not built:
            why = _("It has no lists yet.")
        elif item.created_at.isoformat() > built:
            why = _("The product is newer than the lists.")
        elif self.items and self._needs_shoppers():
            count = self.shoppers_with_both([item.ref])[item.ref]
            why = ngettext("%(n)s shopper has both.", "%(n)s shoppers have both.", count)
            why %= {"n": count}
            if count < (needed := setting("MIN_SHOPPERS")):
                why += " " + _("A pair is shown only once %(n)s have.") % {"n": needed}
        else:
            why = _("Other products scored higher, or it was unavailable at the last build.")
        return " ".join(filter(None, [text, why, otherwise]))

    def _is_at_its_limit(self, ref: str) -> bool:
        if not (name := self.placement.cap_attribute):
            return False
        shown = [
            pick.ref for pick in self._rank(self.placement.length).picks if pick.strategy != PINNED
        ]
        found = self.store.attributes([ref, *shown], {name})
        own, *others = (found.get(each, {}).get(fold(name), []) for each in (ref, *shown))
        return any(sum(value in each for each in others) >= self.placement.cap for value in own)

    def _rank(self, n: int, slot: Slot | None = None) -> Ranking:
        return rank(self.config, slot or self.slot, self.question, self.store, n)


def _place(ranking: Ranking, ref: str) -> int:
    return next((place for place, pick in enumerate(ranking.picks, 1) if pick.ref == ref), 0)
