import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from django.apps import apps

from tests.manual import DOCS


def python(folder, *arguments, status=0, **env):
    env |= {
        "DJANGO_SETTINGS_MODULE": f"{__package__}.bare_site.settings",
        "PYTHONPATH": DOCS.parent,
    }
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def contents(folder):
    with closing(sqlite3.connect(folder / "default.sqlite3")) as database:
        return [
            sorted(database.execute(query), key=str)
            for query in (
                "SELECT sql FROM sqlite_master",
                "SELECT app_label, model FROM django_content_type",
                "SELECT codename FROM auth_permission",
            )
        ]


@pytest.mark.slow
def test_a_site_with_its_own_users_and_databases_from_install_to_uninstall(tmp_path):
    python(tmp_path, "-m", "django", "migrate", "--run-syncdb", UNINSTALLED="1")
    before = contents(tmp_path)
    seen = json.loads(python(tmp_path, "-m", f"{__package__}.bare_site.story"))
    assert seen["heavy at start"] == []

    broken = seen["without tables"]
    assert (broken["books"], broken["results"]) == (1, [])
    for doing in ("saved store.Book", "saved store.Sale", "recording an", "erasing a deleted"):
        assert doing in " ".join(broken["logged"])

    assert seen["tables"] == {"default": False, "recs": True}
    assert seen["purchases at commit"] == 5
    assert seen["items"] == ["More stars", "Not yet replicated", "Stars", "Tides"]
    assert seen["bought"]
    assert "Tides" in seen["for you"]
    assert "Stars" not in seen["for you"]
    assert seen["audience"] == ["a", "b", "c"]
    assert seen["people"] == ["a", "c"]
    assert seen["logged"] == []

    assert seen["tables left"] == []
    assert contents(tmp_path) != before
    cleaning = ("remove_stale_contenttypes", "--include-stale-apps", "--no-input")
    python(tmp_path, "-m", "django", *cleaning, UNINSTALLED="1")
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_a_command_before_migrate_says_so(tmp_path):
    (tmp_path / "items.csv").write_text("item,title\npot,Teapot\n")
    for command in (["recs_build"], ["recs_import", "items", "items.csv"]):
        said = python(tmp_path, "-m", "django", *command, status=1)
        assert said == "CommandError: recframework lacks tables or columns. Run migrate first.\n"


def test_no_relation_of_ours_points_at_the_site():
    app = apps.get_app_config("recframework")
    fields = (field for model in app.get_models() for field in model._meta.get_fields())
    assert {f.related_model._meta.app_label for f in fields if f.is_relation} == {app.label}
