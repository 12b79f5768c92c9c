"""`recs_build` on more than one core."""

import os
import signal
from contextlib import suppress

import psutil
import pytest

from recframework.models import Recommendation, Run
from tests.servers import wait_for
from tests.workers.shop import show

pytestmark = pytest.mark.slow

on_both = pytest.mark.parametrize("site", ["postgresql", "sqlite"], indirect=True)
TRAPS = ("score alike", "score personal")


def held_with_helper(site):
    """A build whose two processes are each held in a task, and the helper's process id."""
    show(similar_items="trapped", others_also_bought="blend", for_you="trapped")
    for point in TRAPS:
        site.set_trap(point)
    build = site.start("recs_build", SITE_LARGE="1")
    [helper] = {site.caught(point) for point in TRAPS} - {build.pid}
    return build, helper


def release(site):
    for point in TRAPS:
        site.release(point)


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def newest_lists(site):
    entries = site.published(Run.objects.first()).manifest["entries"]
    rows = Recommendation.objects.values_list("subject", "data")
    return {name: dict(rows.filter(list_set__in=entry["sets"])) for name, entry in entries.items()}


@on_both
def test_two_processes_make_the_same_lists_as_one(site):
    build, _ = held_with_helper(site)
    release(site)
    assert build.wait() == 0
    tasks = Run.objects.first().tasks.filter(stage="rank")
    assert build.log.read_text().count(" s  rank ") == tasks.count()
    together = newest_lists(site)
    site.manage("recs_build")
    assert newest_lists(site) == together


def test_the_build_does_what_a_killed_helper_left(site):
    site.env["SITE_LEASE"] = "2"
    with site.shopper():
        build, helper = held_with_helper(site)
        os.kill(helper, signal.SIGKILL)
        release(site)
        assert build.wait() == 0
    assert not site.published(Run.objects.first()).report["failed"]


def test_a_helper_ends_after_its_build_is_killed(site):
    build, helper = held_with_helper(site)
    os.kill(build.pid, signal.SIGKILL)
    build.wait()
    assert is_running(helper)
    release(site)
    wait_for(lambda: not is_running(helper))
    site.manage("recs_build")


def test_an_interrupted_build_takes_its_helper_along(site):
    build, helper = held_with_helper(site)
    os.kill(build.pid, signal.SIGINT)
    build.wait()
    assert not is_running(helper)


@pytest.mark.parametrize(("settings", "large"), [({"PROCESSES": 1}, "1"), ({}, "")])
def test_a_small_shop_has_no_helper_and_nor_has_one_that_says_so(site, settings, large):
    site.configure(**settings)
    site.set_trap("fit")
    build = site.start("recs_build", SITE_LARGE=large)
    assert site.caught("fit") == build.pid
    assert not psutil.Process(build.pid).children()
