import json
import os
import subprocess
import sys
from io import StringIO

import pytest
from django.core import checks
from django.core.management import CommandError, call_command

from recframework.engine import plugins
from recframework_plugins.decision_tree import DecisionTree
from tests.sdk import broken

HOOK = "@sdk.hookimpl\ndef "
BAD_MODULES = [
    ("import no_such_library", "W101", "No module named 'no_such_library'"),
    ("def (", "W101", "SyntaxError"),
    ("raise SystemExit('goodbye')", "W101", "goodbye"),
    (HOOK + "recomenders(): return []", "W102", "no hook named 'recomenders'"),
    ("def recommenders(): return []", "W102", "@sdk.hookimpl"),
    (HOOK + "recommenders(site): return []", "W102", "site"),
    (HOOK + "recommenders(): return 1 / 0", "W102", "ZeroDivisionError"),
    (HOOK + "recommenders(): pass", "W102", "returned None"),
    (HOOK + "recommenders(): return broken.Raises", "W102", "a list of classes"),
    (HOOK + "recommenders(): return [broken.Raises()]", "W103", "give the class"),
    (HOOK + "extractors(): return [broken.Raises]", "W103", "sdk.Extractor"),
    (HOOK + "recommenders(): return [broken.FromTheFuture]", "W103", "FromTheFuture was written"),
    (
        "class Copy(broken.Sound): name = 'decision-tree'\n"
        + HOOK
        + "recommenders(): return [Copy]",
        "W104",
        "'decision-tree' is taken by decision-tree (django-recframework",
    ),
]


def said(*arguments):
    call_command(*arguments, stdout=(out := StringIO()))
    return out.getvalue()


@pytest.mark.parametrize(("source", "code", "cause"), BAD_MODULES)
def test_a_bad_plugin_is_named_and_the_rest_load(source, code, cause, site_plugin, offer):
    bad = site_plugin(source)
    offer("[broken.Sound]")
    [warning] = [message for message in checks.run_checks(databases=[]) if bad in message.msg]
    assert (warning.id, warning.level) == (f"recframework.{code}", checks.WARNING)
    assert cause in warning.msg
    assert [failure.name for failure in plugins.failures()] == [bad]
    assert plugins.recommenders()["sound"] is broken.Sound
    assert plugins.recommenders()["decision-tree"] is DecisionTree
    assert cause in said("recs_plugins")


def test_one_bad_class_does_not_take_its_neighbour(offer):
    offer("[broken.Scoreless, broken.Sound]")
    assert "sound" in plugins.recommenders()
    assert "scoreless" not in plugins.recommenders()


def test_the_listing_has_versions_abilities_and_parameters():
    [tree] = json.loads(said("recs_plugins", "decision-tree", "--json"))["plugins"]
    assert tree["version"]
    assert tree["abilities"] == ["new_items", "shortlist", "explain", "describe"]
    assert tree["parameters"]["max_depth"]["default"] == 6
    assert "max_depth = 6  The most questions" in said("recs_plugins")
    with pytest.raises(CommandError, match=r"No plugin named 'tree'.*decision-tree"):
        said("recs_plugins", "tree")


def test_a_process_that_only_serves_imports_no_plugin():
    code = (
        "import sys; from django.core.wsgi import get_wsgi_application as serve; serve()\n"
        "from django.urls import get_resolver; get_resolver().url_patterns\n"
        "assert not {'scipy', 'recframework_plugins', 'recframework.sdk'} & set(sys.modules)"
    )
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    subprocess.run([sys.executable, "-c", code], check=True, env=env)
