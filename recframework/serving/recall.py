"""Finds the stored rows that speak for a question, and turns their scores into candidates."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
from django.utils.translation import gettext_noop

from recframework.core.goals import Situation, Source
from recframework.core.lists import item_subject, person_subject, term_subject
from recframework.core.rows import Row
from recframework.core.signals import FADES
from recframework.core.words import search_terms
from recframework.models import Placement
from recframework.serving.config import Config
from recframework.serving.lists import Lists
from recframework.serving.question import Candidates, Event, Key, Pick, Question, Store
from recframework.serving.scoring import Evidence, Recalled, Scored, gather
from recframework.serving.taste import Taste

SEARCH_TERMS = 6
DEEPEST = 1200  # candidates that are handed on: enough for the last page that can be asked for
SEARCH_REASON = gettext_noop("Matches your search for “{words}”")
IN_FULL = np.ones(len(FADES), np.float32)
NONE = np.zeros(0, int)


class Recall:
    """Reads the rows of a strategy and of its fallbacks in one go."""

    def __init__(self, config: Config, sources: list[Lists], question: Question, store: Store):
        self.config, self.question, self.store = config, question, store
        self.table = config.table(store, question.scope)
        person = question.person
        self.taste = Taste(person, self.table, config.top_rating) if person and self.table else None
        public = {key for lists in sources for key in self._public_keys(lists)}
        private = [key for lists in sources for key in self._person_keys(lists)]
        self.stored: Mapping[Key, bytes] = store.rows(public, private) if self.table else {}

    def candidates(self, lists: Lists, placement: Placement) -> Candidates:
        """What one strategy finds, best first."""
        if not self.table:
            return Candidates.of([])
        if lists.goal.traits.rows:
            return self._best(lists, placement)
        if (key := ("best", self.question.scope)) not in lists.kept:  # the same for everyone
            lists.kept[key] = self._best(lists, placement)
        return lists.kept[key]

    def in_order(self, lists: Lists, refs: list[str]) -> tuple[np.ndarray, Candidates]:
        """These items as candidates, and where each was among them. Ties keep their order."""
        evidence, scored, columns = self.scored(lists, refs)
        inputs = lists.layout.inputs[evidence.situation]
        scores = scored.scores(inputs)[columns]
        order = np.argsort(-scores, kind="stable")
        if evidence.taste:
            order = order[
                evidence.taste.reorder(scored.positions[columns[order]], inputs.blend.learned)
            ]
        picker = Picker(self.config, lists, evidence, scored, columns[order], scores[order])
        return order, Candidates([refs[at] for at in order.tolist()], picker.pick)

    def scored(
        self, lists: Lists, refs: list[str] | None = None
    ) -> tuple[Evidence, Scored, np.ndarray]:
        """The signals for what the strategy finds, or for these items; and their columns."""
        evidence = self._evidence(lists)
        if refs is not None:
            also = evidence.table.find_refs(refs)
            if Situation.CATEGORY in lists.layout.blends:
                evidence.situation = Situation.CATEGORY
        else:
            asked = self.question.items or (evidence.taste and evidence.taste.likings)
            also = (
                evidence.shop.best
                if evidence.shop and (asked or not lists.goal.traits.rows)
                else NONE
            )
        scored = gather(evidence, lists.layout.inputs[evidence.situation], also)
        columns = (
            scored.positions.nonzero()[0] if refs is None else scored.positions.searchsorted(also)
        )
        return evidence, scored, columns

    def _best(self, lists: Lists, placement: Placement) -> Candidates:
        evidence, scored, columns = self.scored(lists)
        inputs = lists.layout.inputs[evidence.situation]
        scores = scored.scores(inputs)
        if not lists.layout.hybrid and scored.scale:
            scores *= scored.scale  # a plugin's own scores may mean something, such as stars
        columns = columns[np.argsort(-scores[columns], kind="stable")][:DEEPEST]
        columns = columns[scores[columns] > 0]
        if evidence.taste and lists.layout.hybrid:
            # What will be left out goes last, so that it takes up none of the places owed.
            gone, refs = self._left_out(placement), evidence.table.refs[scored.positions[columns]]
            out = np.fromiter(map(gone.__contains__, refs), bool, len(refs))
            kept = columns[~out]
            kept = kept[
                evidence.taste.reorder(
                    scored.positions[kept], inputs.blend.learned, placement.new_every
                )
            ]
            columns = np.concatenate([kept, columns[out]])
        picker = Picker(self.config, lists, evidence, scored, columns, scores[columns])
        return Candidates(evidence.table.refs[scored.positions[columns]].tolist(), picker.pick)

    def _left_out(self, placement: Placement) -> set[str]:
        assert self.taste
        person = self.taste.person
        return person.refused.union(
            self.question.exclude, () if placement.repeats else person.owned
        )

    def _evidence(self, lists: Lists) -> Evidence:
        assert self.table
        question, situations = self.question, lists.goal.situations
        evidence = Evidence(situations[0], self.table)
        evidence.shop = lists.shop_row(self.store, question.scope, self.table)
        if not lists.goal.traits.rows:
            return evidence
        if not (taste := self._taste_for(lists)):
            for ref in question.items if lists.goal.about_items else ():
                if row := self._row(lists.sets, item_subject(ref, question.scope)):
                    evidence.rows.append(Recalled(row, Source.ITEM, IN_FULL))
        else:
            evidence.taste, keys = taste, self._person_keys(lists)
            own = next((Row(self.stored[key]) for key in keys if key in self.stored), None)
            for event, weights in zip(*taste.since(-1 if own is None else own.upto), strict=True):
                for sets, subject in self._subjects(lists, event):
                    if row := self._row(sets, subject):
                        evidence.rows.append(Recalled(row, Source.ITEM, weights, event.query))
            if own:
                evidence.rows.append(Recalled(own, Source.PERSON, IN_FULL))
        sources, traits = [each.source for each in evidence.rows], lists.goal.traits
        if len(set(sources)) > 1 or (len(sources) > 1 and lists.goal.about_items):
            evidence.situation = (traits.mixed or situations)[0]
        elif sources:
            evidence.situation = traits.rows[sources[0]]
        return evidence

    def _taste_for(self, lists: Lists) -> Taste | None:
        """Lists about items serve a person too, through what they did lately."""
        return None if lists.goal.about_items and self.question.items else self.taste

    def _public_keys(self, lists: Lists) -> Iterator[Key]:
        if Source.ITEM not in lists.goal.traits.rows:
            return
        if taste := self._taste_for(lists):
            found = [each for event, _ in taste.recent for each in self._subjects(lists, event)]
        else:
            found = [
                (lists.sets, item_subject(r, self.question.scope)) for r in self.question.items
            ]
        yield from ((list_set, subject) for sets, subject in found for list_set in sets)

    def _person_keys(self, lists: Lists) -> list[Key]:
        if not (self.taste and Source.PERSON in lists.goal.traits.rows):
            return []
        return [(lists.sets[-1], person_subject(self.taste.person.id, self.question.scope))]

    def _subjects(self, lists: Lists, event: Event) -> list[tuple[list[int], int]]:
        """Where to find the rows that speak for an event."""
        scope = self.question.scope
        if event.number:
            return [(lists.sets, item_subject(event.ref, scope))]
        terms = islice(dict.fromkeys(search_terms(event.query)), SEARCH_TERMS)
        return [(self.config.catalogue_sets, term_subject(term, scope)) for term in terms]

    def _row(self, sets: list[int], subject: int) -> Row | None:
        return next(
            (Row(self.stored[s, subject]) for s in sets if (s, subject) in self.stored), None
        )


class Picker:
    """Makes the Pick at a place, with the reason from the row that did most for it."""

    def __init__(
        self,
        config: Config,
        lists: Lists,
        evidence: Evidence,
        scored: Scored,
        columns: np.ndarray,
        scores: np.ndarray,
    ) -> None:
        self.lists, self.may_quote = lists, config.may_quote(lists)
        self.table, self.rows, self.shop = evidence.table, evidence.rows, evidence.shop
        self.positions, self.scores = scored.positions[columns], scores
        sizes = [len(each.row) for each in self.rows]
        self.owners = np.repeat(np.arange(len(sizes)), sizes)
        self.links = np.concatenate([NONE, *map(np.arange, sizes)])
        # Rows are stored best first. A fresh event says more than an older history does.
        pulls = [0.1 if each.source == Source.PERSON else each.weights[0] for each in self.rows]
        weakest_first = (np.array(pulls)[self.owners] / (self.links + 3)).argsort()
        origins = np.full(len(scored.positions), -1)
        origins[scored.columns[weakest_first]] = weakest_first
        self.origins = origins[columns]

    def pick(self, place: int) -> Pick:
        position, origin, query = self.positions.item(place), self.origins.item(place), ""
        ref, score = self.table.refs[position], self.scores.item(place)
        if origin >= 0:
            recalled = self.rows[self.owners.item(origin)]
            why, query = recalled.row.why(self.links.item(origin)), recalled.query
        elif self.shop and (link := self.shop.links.item(position)) >= 0:
            why = self.shop.row.why(link)
        else:
            return Pick(ref, score, self.lists.strategy, "", "")
        strategy, text, plain, words, number = why
        anchor = self.table.ref(number) if number else ""
        if query:
            text, words = SEARCH_REASON, query
        elif (words and not self.may_quote) or (number and not anchor):
            text, words = plain, ""
        family, heading = (
            self.table.families.item(position),
            self.lists.entry["fillers"].get(strategy),
        )
        return Pick(ref, score, strategy, text, plain, anchor, words, family, heading)
