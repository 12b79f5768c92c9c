"""Plugins on a site: good ones reach a placement, and a bad one hurts only itself."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command

import recframework as recs
from recframework.configuration.defaults import create_defaults
from recframework.models import Extractor, Placement, Strategy
from recframework_plugins import embeddings
from tests.sdk import broken

pytestmark = pytest.mark.django_db


def manage(*arguments):
    """What a command printed, and whether it succeeded."""
    out = StringIO()
    try:
        call_command(*arguments, stdout=out, stderr=out)
    except (CommandError, SystemExit) as error:
        return f"{out.getvalue()}{error}", False
    return out.getvalue(), True


def shown(placement, **question):
    return [(result.key, result.strategy) for result in recs.recommend(placement, **question)]


@pytest.fixture
def load(tmp_path):
    def load(what, text):
        (path := tmp_path / f"{what}.csv").write_text(text)
        call_command("recs_import", what, str(path), stdout=StringIO())

    return load


@pytest.fixture(autouse=True)
def shop(db, load):
    Placement.objects.exclude(name__in=["similar-items", "trending"]).delete()  # quicker builds
    load("items", "item,title\na,Sofa\nb,Couch\nc,Kettle\nd,Spade\n")
    load("interactions", "user,item\n1,a\n1,b\n2,a\n2,c\n3,a\n")


def use(plugin):
    said, succeeded = manage("recs_plugins", "--use", plugin, "--in", "similar-items")
    assert succeeded, said


@pytest.mark.parametrize(
    ("fault", "method", "cause"),
    [
        (broken.Raises, "fit", "the kettle is broken"),
        (broken.Pickler, "fit", "model"),
        (broken.NotANumber, "score", "NaN"),
        (broken.WrongShape, "score", "shape"),
        (broken.Yields, "score", "generator"),
        (broken.Duplicates, "score", "duplicates"),
        (broken.UnknownIds, "score", "unknown"),
        (broken.NamesNoItem, "explain", "unknown item"),
    ],
)
def test_a_plugin_that_goes_wrong_keeps_its_last_lists(
    fault, method, cause, offer, load, monkeypatch
):
    offer("[broken.Sound]")
    use("sound")
    assert manage("recs_build")[1]
    before = shown("similar-items", item="a", n=3)
    assert before == [("d", "sound"), ("c", "sound"), ("b", "sound")]

    monkeypatch.setattr(broken.Sound, method, getattr(fault, method))
    load("interactions", "user,item\n" + "".join(f"{n},d\n" for n in range(10, 30)))
    said, succeeded = manage("recs_build")
    assert not succeeded
    assert "sound" in said
    assert cause in said
    assert shown("similar-items", item="a", n=3) == before
    assert shown("trending")[0][0] == "d"


def test_a_plugin_that_does_not_load_stops_no_build(site_plugin):
    site_plugin("import no_such_library")
    assert manage("recs_build")[1]
    assert shown("trending")[0][0] == "a"


def test_a_strategy_whose_plugin_is_gone_is_named(offer, settings):
    offer("[broken.Sound]")
    use("sound")
    settings.RECFRAMEWORK = {}
    said, succeeded = manage("recs_build")
    assert not succeeded
    assert "sound" in said
    assert shown("similar-items", item="d")


def test_migrate_readies_a_new_plugin_once(offer, site_plugin):
    offer("[broken.Sound]")
    site_plugin("@sdk.hookimpl\ndef extractors(): return [broken.Length]")
    create_defaults("default")
    assert not Extractor.objects.get(plugin="length").enabled
    Strategy.objects.get(name="sound", plugin="sound").delete()
    create_defaults("default")
    assert not Strategy.objects.filter(name="sound").exists()


@pytest.mark.parametrize(
    ("plugin", "placement", "cause"),
    [
        ("contnet", "trending", "No recommender named 'contnet'"),
        ("content", "trendy", "There are: similar-items, trending"),
        ("decision-tree", "similar-items", "has the goal alike"),
    ],
)
def test_a_plugin_is_not_put_where_it_cannot_work(plugin, placement, cause):
    said, succeeded = manage("recs_plugins", "--use", plugin, "--in", placement)
    assert not succeeded
    assert cause in said


def test_embeddings_are_loaded_only_when_chosen_and_needed(model_files, monkeypatch):
    loads, encoder = [], embeddings.encoder
    monkeypatch.setattr(embeddings, "encoder", lambda *a: loads.append(a) or encoder(*a))
    use("content")
    assert manage("recs_build")[1]
    assert not loads
    Extractor.objects.filter(name="embeddings").update(enabled=True)
    for _ in range(2):
        assert manage("recs_build")[1]
        assert shown("similar-items", item="b")[0] == ("a", "content")
    assert len(loads) == 1
