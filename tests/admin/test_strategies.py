"""Strategies and features: forms made from a plugin's parameters."""

import pytest
from django.utils import timezone

from recframework.models import Extractor, Facet, Learning, Strategy
from tests.admin.conftest import build, errors, text

EVERY_SHAPE = """
import enum
from typing import Literal
import pydantic

class Mood(enum.Enum):
    CALM = "calm"
    WILD = "wild"

class Shapes(broken.Sound):
    '''Takes <b>everything</b>.'''
    name = "shapes"

    class Params(sdk.Params):
        low: int = sdk.Field(1, description="At <least>")
        high: float = sdk.Field(5, gt=0)
        on: bool = True
        limit: int | None = None
        size: Literal[1, 2] = 1
        mood: Mood = Mood.CALM
        names: list[str] = ["a"]
        kinds: list[Literal["x", "y"]] = []
        weights: dict[str, float] = {}
        grid: list[list[int]] = [[1]]

        @pydantic.model_validator(mode="after")
        def ordered(self):
            if self.low > self.high:
                raise ValueError("low is above high")
            return self

@sdk.hookimpl
def recommenders(): return [Shapes]
"""


def change(name):
    return f"strategy/{Strategy.objects.get(name=name).pk}/change/"


@pytest.fixture
def admin(db, staff):
    return staff(superuser=True)


def test_saving_an_untouched_form_changes_no_parameter(admin):
    for model in (Strategy, Extractor):
        for before in model.objects.filter(name__in=["ease-orders", "audience", "embeddings"]):
            response = admin.save(f"{model._meta.model_name}/{before.pk}/change/")
            assert "changed successfully" in text(response), before
            assert model.objects.get(pk=before.pk).params == before.params


def test_a_form_for_every_shape_of_parameter(admin, site_plugin):
    site_plugin(EVERY_SHAPE)
    path = "strategy/add/?plugin=shapes"
    assert "shapes Takes <b>everything</b>." in admin.read("strategy/add/")
    assert "At <least>. Default: 1." in admin.read("strategy/add/", plugin="shapes")

    refused = admin.save(path, name="s", param_high=0, param_low="x", param_weights="a = lots")
    assert set(errors(refused)) == {"param_high", "param_low", "param_weights"}
    assert errors(admin.save(path, name="s", param_low=9)) == {"__all__": ["low is above high"]}

    typed = {"on": None, "limit": 3, "size": 2, "mood": "wild", "names": "b\r\n c", "kinds": ["y"]}
    typed = {f"param_{name}": value for name, value in (typed | {"weights": "a = 2"}).items()}
    admin.save(path, name="s", **typed)
    expected = {"on": False, "limit": 3, "size": 2, "mood": "wild", "names": ["b", "c"]}
    expected |= {"kinds": ["y"], "weights": {"a": 2}}
    assert Strategy.objects.get(name="s").params == expected

    Strategy.objects.filter(name="s").update(params=expected | {"grid": [[2]], "gone": 1})
    admin.save(change("s"))
    assert Strategy.objects.get(name="s").params == expected | {"grid": [[2]]}


def test_a_hybrid_is_rows_of_strategies(admin):
    content, similar = (Strategy.objects.get(name=name) for name in ("content", "similar"))
    path = "strategy/add/?plugin=hybrid"
    assert "needs a part" in text(admin.save(path, name="mix"))
    twice = {"parts-0-strategy": content.pk, "parts-1-strategy": content.pk}
    assert "only once" in text(admin.save(path, name="mix", **twice))
    admin.save(path, name="mix", **{"parts-0-strategy": similar.pk, "parts-0-weight": 2})
    mix = Strategy.objects.get(name="mix")
    assert list(mix.parts.values_list("strategy", "weight")) == [(similar.pk, 2)]
    assert "contain itself" in text(admin.save(change("similar"), **{"parts-0-strategy": mix.pk}))


def test_a_hybrid_shows_what_it_learned(admin):
    signals = [
        {"part": "content", "alone": 0.2, "influence": 0.5},
        {"part": "content", "alone": 0.3, "influence": 0.25},
    ]
    report = {"new visitors": {"questions": 1200, "verdict": "learned", "signals": signals}}
    own = {"strategy": Strategy.objects.get(name="for-you"), "signature": 0, "events": 0}
    Learning.objects.create(purpose="personal", report=report, at=timezone.now(), **own)
    page = admin.read(change("for-you"))
    assert "Personal, for a new visitor" in page
    assert "content 75% 0.300" in page


def test_a_duplicate_has_the_parts_and_a_name_of_its_own(admin):
    for _ in range(2):
        admin.press(admin.get(change("similar")), "Duplicate")
    parts = [
        list(Strategy.objects.get(name=name).parts.values("strategy", "weight", "refines"))
        for name in ("similar", "similar-copy", "similar-copy-2")
    ]
    assert parts[0]
    assert parts[0] == parts[1] == parts[2]


def test_a_strategy_in_use_cannot_be_deleted(admin):
    for name, use in {
        "similar": "Placement: similar-items",
        "best-sellers": "Fallback in placement: cart",
        "user-cf": "Part of hybrid: for-you",
    }.items():
        refused = admin.post(change(name).replace("change", "delete"), post="yes")
        assert use in text(refused)
        assert Strategy.objects.filter(name=name).exists()


def test_a_missing_plugin_and_a_load_error_are_named(admin, site_plugin):
    site_plugin("import no_such_library")
    Strategy.objects.create(name="old", plugin="gone", params={"depth": 3})
    shown = admin.read(change("old"))
    assert "“gone”, is not installed" in shown
    assert "depth = 3" in shown
    admin.save(change("old"), heading="Old")
    assert Strategy.objects.filter(heading="Old", plugin="gone").get().params == {"depth": 3}
    for path in ("overview/", "strategy/", "strategy/add/", "extractor/"):
        assert "No module named 'no_such_library'" in admin.read(path)


def test_an_edit_says_that_a_build_is_needed_until_there_was_one(boss):
    assert "A build is needed" not in boss.read("strategy/")
    response = boss.save(change("content"), param_half_life=30)
    assert "“similar” was edited after its lists were built" in text(response)
    assert "A build is needed" not in boss.read(change("activity"))
    assert "A build is needed" not in text(boss.press(response, "Build now"))


def test_features_and_their_weights(boss, goods):
    assert "Title and description 100%" in boss.read("extractor/")
    assert "A build is needed" in text(boss.save("facet/add/", name="price", weight=2))
    assert "name" in errors(boss.save("facet/add/", name="prize"))
    Facet.objects.all().delete()
    assert "A build is needed" not in boss.read("extractor/")
    words = Extractor.objects.get(name="text")
    assert "features were changed" in text(boss.save(f"extractor/{words.pk}/change/", enabled=None))
    build()
    assert "Title and description" not in boss.read("extractor/")
