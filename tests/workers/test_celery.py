"""A prefork worker on Redis and PostgreSQL, and what can befall them."""

import os
import signal

import pytest
from django.db import connection
from redis import Redis

from recframework.engine.jobs import runs
from recframework.models import Blob, Control, Run
from tests.servers import free_port, wait_for
from tests.workers import shop
from tests.workers.test_in_place import STAGES

pytestmark = pytest.mark.slow

TRAPPED = "trapped (alike)"


def send_build(site, **options):
    run = runs.start(**options)
    site.tick()
    return run


def test_two_workers_share_a_build(celery_site):
    site = celery_site
    site.worker(concurrency=2)
    site.set_trap("score")
    with site.shopper():
        run = send_build(site)
        site.caught("score")
        wait_for(lambda: run.tasks.filter(status__in=Run.OPEN).count() == 1)  # the other went on
        site.release("score")
        assert not site.published(run).report["failed"]


def test_the_tick_task_builds_what_is_due(celery_site):
    shop.age("created_at", days=2)
    celery_site.worker()
    celery_site.python("from recframework.tasks import tick; tick.apply_async(queue='recs')")
    celery_site.published(wait_for(lambda: Run.objects.filter(pk__gt=1).first()))


def test_cron_builds_in_place_though_the_site_has_celery(celery_site):
    run = runs.start()
    celery_site.manage("recs_build", "--if-due")
    celery_site.published(run)


def test_a_build_goes_to_the_second_broker_when_the_first_is_down(celery_site):
    site = celery_site
    site.worker()
    site.env["SITE_BROKER"] = f"redis://127.0.0.1:{free_port()}/0;{site.env['SITE_BROKER']}"
    site.published(send_build(site))


def test_a_build_outlives_a_kill_at_each_stage(celery_site):
    site = celery_site
    worker = site.worker()
    for stage in STAGES:
        site.set_trap(stage)
    with site.shopper():
        run = send_build(site, learn=True)
        ahead = set(STAGES)
        while ahead:  # tasks of one stage reach their traps in any order
            stage = wait_for(lambda: [s for s in ahead if any(site.folder.glob(f"{s}.*"))])[0]
            ahead.remove(stage)
            child = site.caught(stage)
            if stage == "plan":  # the whole worker, with the messages that it had taken
                worker.kill()
                worker = site.worker()
            else:
                os.kill(child, signal.SIGKILL)
            # Even if the worker has gone on, and renewed the lease. It may be held in the next
            # trap with the run's row locked, so this tick is not waited for.
            site.start(*site.ticking, SITE_LEASE="-60")
        assert not site.published(run).report["failed"]


def test_a_task_that_keeps_killing_its_worker_is_given_up(celery_site):
    site = celery_site
    site.worker()
    site.set_trap("fit", "die")
    with site.shopper():
        run = send_build(site)
        for attempt in range(1, runs.ATTEMPTS + 1):
            wait_for(lambda attempt=attempt: len([*site.folder.glob("fit.*")]) == attempt)
            wait_for(lambda: run.tasks.filter(status__in=Run.OPEN).count() == 1)
            site.tick_after_lease()
        assert list(site.published(run).report["failed"]) == [TRAPPED]
    assert "process died" in run.tasks.get(status="failed").error


def test_tasks_delivered_twice_are_done_once(celery_site, redis):
    site, broker = celery_site, Redis(port=redis.port)
    run = send_build(site)
    site.tick_after_lease()
    assert broker.llen("recs") == 2
    site.worker(concurrency=2)
    with site.shopper():
        site.published(run)
    assert set(run.tasks.values_list("attempts", flat=True)) == {1}


def test_a_worker_that_was_given_up_changes_nothing_when_it_wakes(celery_site):
    site = celery_site
    site.worker(concurrency=2)
    site.set_trap("fit")
    with site.shopper():
        run = send_build(site)
        site.caught("fit")
        wait_for(lambda: run.tasks.filter(status__in=Run.OPEN).count() == 1)
        site.set_trap("score")
        site.tick_after_lease()
        site.caught("score")
        state = set(Blob.objects.values_list("pk", flat=True))
        site.release("fit")
        wait_for(lambda: run.tasks.filter(status__in=Run.OPEN).count() == 1)  # it has gone on
        assert set(Blob.objects.values_list("pk", flat=True)) == state
        site.release("score")
        assert not site.published(run).report["failed"]


@pytest.mark.parametrize(("fault", "cause"), [("wait", "TimeLimit"), ("exhaust", "MemoryError")])
def test_the_others_publish_when_a_plugin_hangs_or_exhausts_memory(celery_site, fault, cause):
    site = celery_site
    site.configure(TIME_LIMIT=6 if fault == "wait" else 600)
    worker = site.worker()
    site.set_trap("score", fault)
    with site.shopper():
        failed = site.published(send_build(site)).report["failed"]
    assert list(failed) == [TRAPPED]
    assert cause in failed[TRAPPED]
    assert not worker.status.exists()


@pytest.mark.parametrize("fault", ["stopped", "hung"])
def test_a_build_waits_for_redis_and_pages_do_not(celery_site, redis, fault):
    site = celery_site
    worker = site.worker()
    site.set_trap("read")
    with site.shopper():
        run = send_build(site)
        site.caught("read")
        redis.process.send_signal(signal.SIGKILL if fault == "stopped" else signal.SIGSTOP)
        site.release("read")
        wait_for(lambda: run.tasks.filter(label="read interactions", status="done").exists())
        if fault == "stopped":
            redis.stop()
            redis.start()
            worker.kill()  # as a supervisor would restart it: Celery may exit on losing its broker
            site.worker()
        else:
            redis.process.send_signal(signal.SIGCONT)
        site.tick_after_lease()
        assert not site.published(run).report["failed"]


def test_tasks_lost_in_a_flush_are_sent_again(celery_site, redis):
    site, broker = celery_site, Redis(port=redis.port)
    with site.shopper():
        run = send_build(site)
        broker.flushall()
        site.tick()
        assert broker.llen("recs") == 0  # not while they may just be waiting for a worker
        site.worker()
        site.tick_after_lease()
        site.published(run)


def test_a_dropped_connection_costs_one_attempt(celery_site):
    site = celery_site
    site.worker()
    site.set_trap("rank")
    with site.shopper(), connection.cursor() as cursor:
        run = send_build(site)
        site.caught("rank")
        cursor.execute(
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity"
            " WHERE state = 'idle in transaction' AND query LIKE '%recframework_recommendation%'"
        )
        site.release("rank")
        assert not site.published(run).report["failed"]
    assert run.tasks.filter(attempts=2).count() == 1


def test_a_write_refused_for_lack_of_space_leaves_the_old_lists(celery_site):
    site, before = celery_site, Control.get().published_id
    with connection.cursor() as cursor:
        cursor.execute(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
            " RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;"
            "CREATE TRIGGER full_disk BEFORE INSERT ON recframework_blob EXECUTE FUNCTION refuse()"
        )
        site.worker()
        with site.shopper():
            assert "No space left" in site.ended(send_build(site)).error
            assert Control.get().published_id == before
            cursor.execute("DROP FUNCTION refuse CASCADE")
            site.published(send_build(site))
