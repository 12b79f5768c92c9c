"""What serving needs of the catalogue whatever the strategy: tables, and search terms' rows."""

from collections.abc import Iterator

import numpy as np
import orjson

from recframework.core import rows
from recframework.core.lists import term_subject
from recframework.core.table import ScopeTable
from recframework.engine.data.search import term_index
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.scoring.questions import BLOCK
from recframework.engine.scoring.rows import Made, in_pieces
from recframework.sdk import Items, fold, gettext_noop, keep_top
from recframework.sdk.evidence import is_new
from recframework.sdk.matrices import gather, padded
from recframework.sdk.ranks import best

FEATURES = 16  # of each item in a table: enough for its kind, and small in a web process
COMMON = 0.7  # of the items have a feature: then it marks no kind of product
MOST_NEW = 500
TERM_DEPTH = 300  # enough that a product which matches two common words is in both rows
MATCH = gettext_noop("Matches your search")


def table_of(snapshot: Snapshot, scope: str) -> ScopeTable:
    items, item_table = snapshot.data.items, snapshot.item_table
    own = np.flatnonzero(item_table.live & item_table.within(scope))
    having = (items.vectors[own] > 0).sum(axis=0)
    shared = np.flatnonzero(having > 1)
    strongest = keep_top(items.vectors[own][:, shared], FEATURES)
    numbered = (strongest.indices + 1).astype(np.min_scalar_type(len(shared)))

    new = np.flatnonzero((snapshot.new & item_table.offered)[own])
    new = new[np.argsort(items.added[own[new]], kind="stable")[:MOST_NEW]]

    def after_blank(values: np.ndarray) -> np.ndarray:
        return np.insert(values, 0, 0, axis=0)

    return ScopeTable(
        numbers=after_blank(item_table.ids[own].astype(np.uint32)),
        refs=np.array(["", *(items.keys[item] for item in own.tolist())], object),
        checks=after_blank(item_table.checks[own]),
        families=after_blank(item_table.families[own].astype(np.int32)),
        new=new + 1,
        just_listed=is_new(snapshot.data, new, own[new]),
        features=after_blank(padded(strongest, numbered, 0)),
        strengths=after_blank(padded(strongest, strongest.data.astype(np.float16), 0)),
        telling=after_blank((~items.numeric & (having <= COMMON * len(own)))[shared]),
        translated=np.frombuffer(orjson.dumps(_glossary(items)), np.uint8),
    )


def _glossary(items: Items) -> dict[str, dict[str, str]]:
    glossary: dict[str, dict[str, str]] = {}
    for languages in items.translations:
        for language, own in languages.items():
            known = glossary.setdefault(language, {})
            for _, value, to in own["values"]:
                # "Light" is one word as a flavour and another as a lamp, so it is not quoted.
                if fold(known.setdefault(fold(value), to)) != fold(to):
                    known[fold(value)] = ""
    return glossary


def tables(snapshot: Snapshot) -> Iterator[Made]:
    for scope in snapshot.scopes:
        table = table_of(snapshot, scope)
        yield from in_pieces(scope, table.encode(), len(table.refs))


def term_rows(snapshot: Snapshot, only: set[str] | None = None) -> Iterator[Made]:
    """For each search term, the items that it matches best: they speak for a fresh search."""
    if only == set():
        return
    terms, index = term_index(snapshot.data.items)
    if only:
        places, terms = {term: at for at, term in enumerate(terms)}, sorted(only)
        index.resize((len(places) + 1, index.shape[1]))  # a last row, for terms that are gone
        index = index[[places.get(term, len(places)) for term in terms]]
    for scope in snapshot.scopes:
        candidates = snapshot.candidates(scope)
        own, ids = index[:, candidates], snapshot.item_table.ids[candidates]
        for start in range(0, len(terms), BLOCK):
            scores = keep_top(own[start : start + BLOCK], TERM_DEPTH)
            columns = best(scores, scores.shape[0], TERM_DEPTH)
            for term, row, fit in zip(
                terms[start:], columns, gather(scores, columns), strict=False
            ):
                if (size := int((row >= 0).sum())) or only:
                    wording = [("search", MATCH, MATCH, MATCH)] * size
                    data = rows.encode(
                        ids[row[:size]], fit[:size], fit[None, :size], wording, [""] * size
                    )
                    yield Made(term_subject(term, scope), None, data, size)
