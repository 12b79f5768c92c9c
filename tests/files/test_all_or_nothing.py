import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from recframework.ingest import loads
from recframework.ingest.sync import sync_all
from recframework.models import Amendment, Import, Interaction, Item, Visitor
from tests.files.conftest import events, items

BEFORE = "user,item,title,rating\na,A,,1"
AFTER = "user,item,title,rating\na,A,Pot,5\nb,B,Mug,4"


def test_a_dry_run_explains_and_writes_nothing(load, tmp_path):
    load("interactions", BEFORE)
    before = items(), events(), Import.objects.count()
    output = load(
        "interactions", AFTER + "\nc,C,Jug,9", "--dry-run", "--skip-bad", tmp_path / "bad"
    )
    assert "  title   title" in output
    assert "Items: 1 added, 1 changed" in output
    assert "Interactions: 1 added, 1 changed" in output
    assert "line 4: the rating 9" in output
    assert (items(), events(), Import.objects.count()) == before
    assert not (tmp_path / "bad").exists()


def test_skipped_rows_go_to_a_file_that_loads_once_mended(load, tmp_path):
    load("items", "item,title,price\nA,Pot,5\n007,=1+1,five", "--skip-bad", tmp_path / "bad.csv")
    assert list(items()) == ["A"]
    skipped = (tmp_path / "bad.csv").read_text()
    assert "'=1+1" in skipped
    assert "'five' is not a number" in skipped
    load("items", skipped.replace('"five"', "5"))
    assert items()["007"] == {"title": "=1+1", "available": True, "price": 5}
    with pytest.raises(CommandError, match="would overwrite"):
        load("items", None, "--skip-bad", tmp_path / "file.csv")


def test_a_failure_while_writing_leaves_new_and_changed_rows_as_they_were(load, monkeypatch):
    load("interactions", BEFORE)
    before = items(), events()

    def interrupt(self, **fields):
        if fields.get("complete"):
            assert Interaction.objects.count() == 2
            assert (items(), events()) == before
            raise KeyboardInterrupt

    monkeypatch.setattr(loads.Load, "_renew", interrupt)
    with pytest.raises(KeyboardInterrupt):
        load("interactions", AFTER)
    assert (items(), events()) == before
    assert [m.objects.count() for m in (Item, Interaction, Visitor, Amendment)] == [1, 1, 1, 0]


def test_a_build_finishes_the_changes_of_a_completed_import(load, monkeypatch):
    load("interactions", BEFORE)
    with monkeypatch.context() as dying:
        dying.setattr(loads, "_amend", lambda *_: None)
        load("interactions", AFTER)
    assert Amendment.objects.count() == 2
    sync_all()
    assert events("item__title", "value") == [("Mug", 4), ("Pot", 5)]


def test_an_import_waits_for_a_living_one(load, monkeypatch):
    other = Import.objects.create(name="other.csv")
    seen = []

    def finish_the_other(seconds):
        seen.append(items())
        Import.objects.filter(pk=other.pk).update(complete=True)

    monkeypatch.setattr(loads.time, "sleep", finish_the_other)
    load("items", "item\nA")
    assert (seen, list(items())) == ([{}], ["A"])


def test_an_import_that_was_given_up_cannot_complete(db):
    def stall():
        with loads.loading("slow.csv", print):
            Import.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))
            loads.recover()

    with pytest.raises(loads.Superseded):
        stall()


SITE = """
import os, sys, django
from django.conf import settings
from django.core.management import call_command
settings.configure(
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "recframework"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db"}},
)
django.setup()
from recframework.ingest import events, loads
if sys.argv[1] == "die":
    call_command("migrate", skip_checks=True)
    call_command("recs_import", "interactions", "before.csv")
    write = events.EventWriter.write
    events.EventWriter.write = lambda *a: (write(*a), os.kill(os.getpid(), 9))
loads.LEASE /= 100
call_command("recs_import", "interactions", sys.argv[2])
"""


@pytest.mark.slow
def test_the_next_import_cleans_up_after_sigkill(tmp_path):
    def site(*arguments):
        env = {name: value for name, value in os.environ.items() if "DJANGO" not in name}
        command = [sys.executable, "-c", SITE, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env).returncode

    def stored():
        with closing(sqlite3.connect(tmp_path / "db")) as database:
            return database.execute(
                "SELECT i.key, title, value, complete FROM recframework_item i"
                " JOIN recframework_interaction e ON item_id = i.id"
                " JOIN recframework_import l ON l.id = e.load_id ORDER BY i.key"
            ).fetchall()

    (tmp_path / "before.csv").write_text(BEFORE)
    (tmp_path / "killed.csv").write_text(AFTER + "\nc,C,Jug,3")
    (tmp_path / "next.csv").write_text("user,item,title,rating\nb,B,Cup,4")
    assert site("die", "killed.csv") == -signal.SIGKILL
    assert stored() == [("A", "", 1, True), ("B", "Mug", 4, False), ("C", "Jug", 3, False)]
    assert site("live", "next.csv") == 0
    assert stored() == [("A", "", 1, True), ("B", "Cup", 4, True)]
