"""What a tick does, what is kept, and how a site learns that its lists are stale."""

import subprocess
import sys
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

import recframework as recs
from recframework import tasks
from recframework.engine import publishing, snapshot_cache
from recframework.engine.jobs import dispatch, runs
from recframework.models import (
    Blob,
    Control,
    Interaction,
    ListSet,
    Placement,
    Recommendation,
    Retention,
    Run,
    Strategy,
    Task,
)
from tests.demo.server import ROOT
from tests.host.models import Product
from tests.manual import examples
from tests.workers.shop import age, fill, show


@pytest.fixture(autouse=True)
def small_shop(shop):
    fill()
    show(similar_items="content")


def tick():
    """The kinds of run that it began."""
    before = list(Run.objects.values_list("pk", flat=True))
    call_command("recs_build", "--if-due")
    return list(Run.objects.exclude(pk__in=before).values_list("kind", flat=True))


def similar(product):
    return [result.title for result in recs.recommend("similar-items", item=product)]


def test_full_builds_follow_the_schedule(capsys):
    assert tick() == ["full"]
    age("created_at", hours=23)
    assert tick() == []
    Control.change(build_every=12)
    assert tick() == ["full"]
    assert capsys.readouterr().out == ""  # or cron would send mail


def test_a_tick_on_an_unchanged_shop_reads_no_history_and_writes_nothing():
    tick()
    with CaptureQueriesContext(connection) as queries:
        call_command("recs_build", "--if-due")
    statements = [query["sql"] for query in queries if "SAVEPOINT" not in query["sql"]]
    assert len(statements) <= 13
    assert all(sql.startswith("SELECT") for sql in statements)
    assert not [sql for sql in statements if "orderline" in sql or "interaction" in sql]


def test_new_and_edited_products_get_lists_at_the_next_tick(shop, commit):
    tick()
    with commit():
        new = shop.product("tall lamp")
    assert similar(new) == []
    assert (tick(), tick()) == (["partial"], [])
    assert "lamp" in similar(new)[0]
    with commit():
        new.name = "tall spade"
        new.save()
    assert tick() == ["partial"]
    assert "spade" in similar(new)[0]
    [loaded] = Product.objects.bulk_create([Product(name="steel kettle")])
    assert tick() == ["partial"]
    assert "kettle" in similar(loaded)[0]
    assert "spade" in similar(new)[0]


def test_a_catalogue_that_is_mostly_new_gets_a_full_build():
    tick()
    Product.objects.bulk_create(Product(name=f"sofa {number}") for number in range(50))
    assert tick() == ["full"]


def test_nothing_is_published_after_a_rollback_until_staff_resume(shop, commit):
    tick()
    call_command("recs_build", verbosity=0)
    shown = publishing.roll_back()
    with commit():
        shop.product("tall lamp")
    assert tick() == []
    for _ in range(4):
        age("created_at", days=2)
        assert tick() == ["full"]
    assert Control.get().published_id == shown.pk
    assert similar(Product.objects.order_by("pk").first())
    publishing.resume(publish_newest=True)
    assert Control.get().published_id == Run.objects.first().pk


def test_a_failed_build_is_tried_again_after_an_hour():
    runs.close(runs.start(), "failed")
    assert tick() == []
    age("created_at", minutes=61)
    assert tick() == ["full"]


def test_a_small_shop_is_built_in_the_request_and_a_larger_one_waits(monkeypatch):
    dispatch.launch(run := runs.start())
    assert (run.status, snapshot_cache._kept) == ("done", {})
    Interaction.objects.all().delete()  # as before a first sync
    monkeypatch.setattr(dispatch, "SMALL_EVENTS", 100)
    dispatch.launch(run := runs.start())
    assert Run.objects.first().status == "queued"
    assert tick() == []
    assert Control.get().published_id == run.pk


def test_an_eager_tick_builds_in_place(monkeypatch):
    monkeypatch.setitem(tasks.tick.app.conf, "task_always_eager", True)
    tasks.tick.delay()
    assert Run.objects.get().published_at


def test_a_failing_extractor_leaves_the_lists_that_were_made_with_it(monkeypatch):
    tick()
    product, shown = Product.objects.first(), Control.get().published_id
    before = similar(product)
    monkeypatch.setattr("recframework_plugins.text.Text.fit", lambda *arguments: 1 / 0)
    for _ in range(2):
        with pytest.raises(CommandError, match="The extractor text failed: Zero"):
            call_command("recs_build", verbosity=0)
    assert (Control.get().published_id, similar(product)) == (shown, before)


@pytest.mark.slow
def test_fifty_builds_leave_storage_bounded():
    show(similar_items="best-sellers")

    def rows_after(builds):
        for _ in range(builds):
            call_command("recs_build", verbosity=0)
        return [model.objects.count() for model in (Run, Task, Blob, ListSet, Recommendation)]

    assert rows_after(25) == rows_after(25)


def test_interactions_are_kept_until_staff_set_a_period(shop):
    product, now = Product.objects.first(), timezone.now()
    for kind in ("view", "like"):
        recs.track("early", product, kind, at=now - timedelta(days=4000))
    recs.track("late", product, "view")
    tick()
    assert Interaction.objects.count() == 183
    Retention.objects.create(kind="view", days=30)
    Retention.objects.create(kind="purchase", days=10)
    for _ in range(2):
        call_command("recs_build", verbosity=0)
    kept = Interaction.objects.values_list("kind", flat=True)
    assert sorted(kept) == ["like", *["purchase"] * 30, "view"]
    assert Run.objects.first().report["synced"]["interactions"]["added"] == 0


def test_the_health_check_notices_missing_and_stale_lists(monkeypatch):
    with pytest.raises(CommandError, match="No lists"):
        call_command("recs_health")
    Placement.objects.create(
        name="seen", goal="recently-viewed", strategy=Strategy.objects.get(name="recently-viewed")
    )
    tick()
    call_command("recs_health")
    later = timezone.now() + timedelta(hours=72, minutes=1)
    monkeypatch.setattr(timezone, "now", lambda: later)
    with pytest.raises(CommandError, match="similar-items are 72 hours old"):
        call_command("recs_health")


def test_the_manual_names_our_task_and_a_working_health_view(rf):
    page = {}
    for example in examples("production.md"):
        exec(example, page)
    assert [entry["task"] for entry in page["CELERY_BEAT_SCHEDULE"].values()] == [tasks.tick.name]
    assert page["recommendations_health"](rf.get("/")).status_code == 503
    tick()
    assert page["recommendations_health"](rf.get("/")).status_code == 200


def test_a_worker_loads_nothing_that_computes_before_it_forks():
    code = (
        "import sys, django; django.setup(); import recframework.tasks;"
        "print([name for name in ('numpy', 'scipy', 'sklearn') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "[]\n"


def test_a_task_that_a_busy_worker_has_reserved_is_sent_again():
    messages, reserved = runs.queued(run := runs.start()), None
    while messages:
        if len(messages) > 1 and not reserved:
            reserved = messages.pop()
        messages += runs.work(messages.pop(0))
    assert Task.objects.get(pk=reserved).status == "done"
    assert Control.get().published_id == run.pk
