"""Bulk writing has statements of its own on PostgreSQL."""

from datetime import UTC, datetime

import pytest
from django.core.management import call_command
from django.db import connection

from recframework.models import Attribute, Interaction

pytestmark = pytest.mark.slow


def load(kind, folder, *lines):
    (path := folder / f"{kind}.csv").write_text("\n".join(lines), encoding="utf-8")
    call_command("recs_import", kind, path, verbosity=0)


def ask(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0] if cursor.description else None


def people_scanned():
    ask("SELECT pg_stat_force_next_flush()")
    return ask("SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname LIKE '%k_visitor'")


def test_a_load_does_not_read_all_people_for_each_event(site, tmp_path):
    load("items", tmp_path, "item,title", "pot,Teapot")
    ask("ANALYZE")  # while the tables are small
    before = people_scanned()
    load("interactions", tmp_path, "user,item,basket", *(f"u{n % 50},pot,{n}" for n in range(1000)))
    assert Interaction.objects.filter(origin="import").count() == 1000
    assert people_scanned() - before < 1000
    assert ask("SHOW enable_seqscan") == "on"


def test_values_are_stored_as_they_were_given(site, tmp_path):
    awkward = ["null", "{a}", "it's 100% \\ é 🫖", "[1]"]
    load("items", tmp_path, "item,title,tags", f"pot,Teapot,{'|'.join(awkward)}")
    assert {row.value for row in Attribute.objects.filter(name="tags")} == set(awkward)
    rows = ("a,pot,rating,4.1,2020-01-02T03:04:05.678+02:00", "b,pot,view,,")
    load("interactions", tmp_path, "user,item,kind,value,timestamp", *rows)
    stored = Interaction.objects.filter(origin="import").values_list("value", "at")
    assert set(stored) == {(4.1, datetime(2020, 1, 2, 1, 4, 5, 678_000, UTC)), (None, None)}
