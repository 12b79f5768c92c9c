"""A shop in several languages."""

import ast
import gettext
import re
from pathlib import Path

import pytest
from django.utils import translation

import recframework as recs
from tests.host.shop import Products, product, user
from tests.shops import build, only

ROOT = Path(recs.__file__).parent
GERMAN = {"Green Teapot": "Teekanne grün", "Black Teapot": "Teekanne schwarz", "Clay": "Ton"}


def said(text):
    return GERMAN.get(text, text) if translation.get_language() == "de" else text


class Translated(Products):
    attributes = {"material": "material"}

    def title(self, obj):
        return said(obj.name)

    def material(self, obj):
        return said(obj.description)

    text = []


def test_searches_match_in_each_language_and_words_are_in_the_shoppers(db, register, settings):
    settings.LANGUAGE_CODE, settings.LANGUAGES = "en", [("en", "English"), ("de", "German")]
    only("for-you", "similar-items")
    register("host.Product", Translated)
    pots = [product(name, description="Clay") for name in ("Green Teapot", "Black Teapot")]
    for number in range(4):
        product(f"Bicycle {number}", description="Steel")
    build()
    for query in ("teapot", "Teekanne"):
        recs.track(searcher := user(query), None, "search", query=query)
        assert {r.object for r in recs.recommend("for-you", user=searcher, n=2)} == set(pots)
    results = recs.recommend("similar-items", item=pots[0])
    assert set(results[0].reason.partition(": ")[2].split(", ")) == {"Clay", "teapot"}
    with translation.override("de"):
        assert results.heading == "Ähnliche Artikel"
        assert results[0].reason == "Ähnlich wie Teekanne grün: Ton"


@pytest.mark.slow
@pytest.mark.parametrize("language", ["de", "fr", "es"])
def test_all_that_shoppers_read_is_translated(language):
    sources = [*ROOT.rglob("*.py"), *(ROOT.parent / "plugins").rglob("*.py")]
    calls = (
        n
        for path in sources
        for n in ast.walk(ast.parse(path.read_text()))
        if isinstance(n, ast.Call)
    )
    texts = {c.args[0].value for c in calls if ast.unparse(c.func).endswith("gettext_noop")}
    catalogue = gettext.translation("django", ROOT / "locale", [language])
    assert len(texts) > 50
    for text in texts:
        assert catalogue.gettext(text) != text, "Translate it, and run make messages"
        assert re.findall("{.*?}", catalogue.gettext(text)) == re.findall("{.*?}", text)
