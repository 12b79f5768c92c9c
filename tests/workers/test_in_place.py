"""`recs_build` as a real process, and what can befall it."""

import os
import signal
import sqlite3
from contextlib import closing

import pytest
from django.contrib.auth.models import User
from django.db import connection

import recframework as recs
from recframework.engine.jobs import runs
from recframework.models import Blob, Control, Interaction, Recommendation, Run, Visitor
from tests.host import shop as host
from tests.host.models import Product
from tests.servers import wait_for
from tests.workers import shop

pytestmark = pytest.mark.slow

STAGES = [
    "sync",
    "scan",
    "read",
    "snapshot",
    "learn",
    "fit",
    "plan",
    "score",
    "rank",
    "publish",
    "prune",
]
on_both = pytest.mark.parametrize("site", ["postgresql", "sqlite"], indirect=True)


def held_build(site, point, *options):
    site.set_trap(point)
    build = site.start("recs_build", *options)
    assert site.caught(point) == build.pid
    return build, Run.objects.first()


def test_a_tick_finishes_a_refresh_that_was_killed_at_each_stage(site):
    with site.shopper(checkout=True):
        run = runs.start(Run.Kind.REFRESH)
        for stage in ("snapshot", "plan", "rank", "publish"):
            site.set_trap(stage)
            shop.age("heartbeat_at", minutes=10)
            tick = site.start(*site.ticking)
            os.kill(site.caught(stage), signal.SIGKILL)
            tick.wait()
        site.tick_after_lease()
    assert not site.published(run).report["failed"]


@on_both
def test_a_site_with_a_replica_migrates_and_builds(site):
    site.env["SITE_REPLICA"] = "yes"
    site.manage("migrate")
    site.manage("recs_build")
    site.published(Run.objects.first())


@on_both
def test_a_build_follows_a_killed_one_at_once(site):
    with site.shopper():
        for stage in STAGES:  # each build gets further than the one that was killed before it
            site.set_trap(stage)
            build = site.start("recs_build", "--learn")
            os.kill(site.caught(stage), signal.SIGKILL)
            assert build.wait() == -signal.SIGKILL
        site.manage("recs_build")
    run = site.published(Run.objects.first())
    assert set(Blob.objects.values_list("run", flat=True)) == {run.pk}


def test_cron_finishes_a_killed_build_but_leaves_a_live_one_alone(site):
    site.env["SITE_LEASE"] = "3"
    build, run = held_build(site, "fit")
    beat = Run.objects.get(pk=run.pk).heartbeat_at
    wait_for(lambda: Run.objects.get(pk=run.pk).heartbeat_at > beat)
    del site.env["SITE_LEASE"]
    assert site.tick() == ""
    assert run.tasks.get(status="running").attempts == 1
    build.kill()
    site.tick_after_lease()
    assert site.published(run).tasks.get(label="fit trapped").attempts == 2


def test_an_old_build_that_ends_after_a_newer_one_publishes_nothing(site):
    with site.shopper():
        old, _ = held_build(site, "score")
        site.manage("recs_build")
        site.release("score")
        assert old.wait() == 1
    assert "A newer build took over" in old.log.read_text()
    site.published(Run.objects.first())


@on_both
def test_of_builds_started_together_the_last_is_published(site):
    with site.shopper():
        statuses = [build.wait() for build in [site.start("recs_build") for _ in range(3)]]
    assert 0 in statuses
    assert set(Run.objects.values_list("status", flat=True)) <= {"done", "cancelled"}
    assert not site.published(Run.objects.first()).report["failed"]


def test_an_interrupted_build_is_not_resumed(site):
    build, run = held_build(site, "fit")
    os.kill(build.pid, signal.SIGINT)
    build.wait()
    assert site.ended(run).status == "cancelled"


@pytest.mark.parametrize(("hang", "says"), [("wait", "TIME_LIMIT"), ("wait deaf", "traps.py")])
def test_a_plugin_that_hangs_stops_the_build_at_its_time_limit(site, hang, says):
    before = Control.get().published_id
    site.configure(TIME_LIMIT=1)
    site.set_trap("read", hang)
    assert says in site.manage("recs_build", status=1)
    assert Control.get().published_id == before


@on_both
def test_checkouts_go_on_during_a_build(site):
    with site.shopper(checkout=True):
        for point in ("fit", "score"):  # however long a plugin takes, it holds no lock
            build, run = held_build(site, point)
            order = host.order(User.objects.first(), Product.objects.last())
            assert Interaction.objects.filter(basket=order.pk).exists()
            site.release(point)
            assert build.wait() == 0
    site.published(run)


def test_a_product_and_a_person_vanish_during_a_build(site):
    first, person = Product.objects.order_by("pk").first(), User.objects.first()
    visitor = Visitor.objects.get(kind="user", key=person.pk)
    assert Recommendation.objects.filter(visitor_id=visitor.pk).exists()
    best = recs.recommend("similar-items", item=first)[0]
    with site.shopper():
        build, run = held_build(site, "fit")
        best.object.delete()
        recs.forget(person)
        site.release("fit")
        assert build.wait() == 0
    site.published(run)
    assert best.key not in [result.key for result in recs.recommend("similar-items", item=first)]
    assert not Recommendation.objects.filter(visitor_id=visitor.pk).exists()


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_a_full_disk_leaves_the_old_lists(site):
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as database:
        database.execute("VACUUM")
    before = Control.get().published_id
    said = site.manage("recs_build", status=1, SITE_PRAGMA="max_page_count=1")  # no more than now
    assert "disk is full" in said
    assert Control.get().published_id == before
    with site.shopper():
        site.manage("recs_build")
