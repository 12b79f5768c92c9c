"""Item features from titles and descriptions."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from recframework import sdk

SMALL_CATALOGUE = 20  # below this, a word that every item has may still be all that they share
TELLING_SHARE = 0.15  # a word that more items have than this is too common to be a reason


class Text(sdk.Extractor):
    """Words and phrases in any language, weighed by TF-IDF."""

    name = "text"

    class Params(sdk.Params):
        max_features: int = sdk.Field(
            20_000, ge=1, le=500_000, description="How many words and phrases to keep"
        )
        phrase_weight: float = sdk.Field(
            0.5, ge=0, description="What a two-word phrase weighs beside a word; 0 for none"
        )
        title_weight: float = sdk.Field(
            3, ge=1, description="How many mentions in the description a word in the title equals"
        )

    def fit(self, items: sdk.Items, previous: sdk.State) -> sdk.State:
        spread: Counter[str] = Counter()
        in_titles: Counter[str] = Counter()
        for title, text in zip(items.titles, items.texts, strict=True):
            in_titles.update(own := set(self._terms(title)))
            spread.update(own.union(self._terms(text)))
        terms = np.array(sorted(term for term, count in spread.items() if count > 1), str)
        counts = np.array([spread[term] for term in terms.tolist()], float)
        rarity = np.log((len(items) + (len(items) < SMALL_CATALOGUE)) / counts)
        # A term is informative when it is neither so rare that it links few items, nor so common
        # that it tells none apart.
        kept = np.sort(np.argsort(-counts * rarity, kind="stable")[: self.params.max_features])
        kept = kept[rarity[kept] > 0]
        phrase = np.char.find(terms[kept], " ") >= 0
        common = counts[kept] > max(TELLING_SHARE * len(items), SMALL_CATALOGUE)
        return {
            "terms": terms[kept],
            "rarity": rarity[kept] * np.where(phrase, self.params.phrase_weight, 1),
            "labels": np.where(phrase, "", _spellings(items, terms[kept].tolist())),
            # Descriptions share words by chance, and may hold notes not meant for shoppers.
            "quotable": np.array([in_titles[term] > 1 for term in terms[kept].tolist()], bool)
            & ~common,
        }

    def transform(self, items: sdk.Items, state: sdk.State) -> sdk.Matrix:
        # Not at the top: system checks load every plugin, and this import takes a second.
        from sklearn.feature_extraction.text import CountVectorizer

        if not len(state["terms"]):
            return sdk.sparse(0, [], [], (len(items), 0))
        count = CountVectorizer(analyzer=self._terms, vocabulary=state["terms"].tolist()).transform
        counts = sdk.Matrix(count(items.titles) * float(self.params.title_weight))
        counts += sdk.Matrix(count(items.texts))
        counts.data = 1 + np.log(counts.data)
        return sdk.unit_rows(sdk.scaled(counts, columns=state["rarity"]))

    def features(self, state: sdk.State) -> list[sdk.Feature]:
        pairs = zip(state["labels"].tolist(), state["quotable"].tolist(), strict=True)
        return [sdk.Feature("", label, quotable) for label, quotable in pairs]

    def _terms(self, text: str) -> Iterator[str]:
        words = [word for word in sdk.meaningful_words(text) if len(word) <= 40]
        yield from words
        if self.params.phrase_weight:
            yield from map(" ".join, pairwise(words))


def _spellings(items: sdk.Items, terms: list[str]) -> np.ndarray:
    """Each word as most products spell it; empty for one that would mean nothing to a reader."""
    uses: Counter[str] = Counter()
    for title in items.titles:
        # Capitals Throughout, or THROUGHOUT, are a style and say nothing about a word.
        is_styled = not any(map(str.islower, sdk.meaningful_words(title, folded=False)))
        words = set(sdk.words(title, folded=False))
        plain = str.isupper if title.isupper() else str.istitle
        uses.update(word.lower() if is_styled and plain(word) else word for word in words)
    spelt = {sdk.fold(word): word for word in sorted(uses, key=lambda word: (uses[word], word))}
    return np.array([spelt.get(term, term) * _reads_well(term) for term in terms], str)


def _reads_well(word: str) -> bool:
    is_long = len(word) > 2 or not word.isascii()
    return is_long and not word.isdigit() and bool(sdk.meaningful_words(word))


@sdk.hookimpl
def extractors() -> list[type[sdk.Extractor]]:
    return [Text]
