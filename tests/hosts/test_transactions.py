"""Inside the site's transaction we only read, so no lock of ours can fail it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth import login
from django.core.management import call_command
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

import recframework as recs
from recframework.models import Fallback, Part, Placement, Problem, Strategy, Visitor
from tests.host.models import Product
from tests.host.shop import product, user
from tests.hosts.helpers import did, history, visit

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def pot(shop):
    return product("Pot")


@pytest.mark.parametrize("commits", [True, False])
def test_our_writes_wait_for_the_commit(pot, commits):
    request, ann, bob = visit(), user("ann"), user("bob")
    recs.track(bob, pot, "like")
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        assert recs.track(request, pot, "view")
        assert recs.track(request, product("Cup"), "view")
        login(request, ann)
        bob.delete()
        recs.opt_in(ann)
        recs.forget(email="nobody@example.com")
        ours = {query["sql"].split()[0] for query in queries if "recframework_" in query["sql"]}
        transaction.set_rollback(not commits)
    assert ours == {"SELECT"}
    assert (did(ann, "view"), history("kind")) == (
        (["Cup", "Pot"], ["view", "view"]) if commits else ([], ["like"])
    )


def test_what_was_tracked_before_forgetting_in_one_transaction_is_forgotten(pot):
    with transaction.atomic():
        recs.track(request := visit(), pot, "view")
        recs.forget(request)
    assert not Visitor.objects.exists()


def at_once(*requests):
    """Each is two steps in a transaction, and all take the first before any takes the second."""
    meeting = threading.Barrier(len(requests), timeout=20)

    def run(steps):
        try:
            with transaction.atomic():
                steps[0]()
                meeting.wait()
                steps[1]()
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        list(threads.map(run, requests))


if connection.vendor != "sqlite":  # which has one writer at a time

    def test_two_requests_track_and_update_in_opposite_orders(pot):
        request = visit()
        steps = [lambda: recs.track(request, pot, "cart"), lambda: Product.objects.update(price=1)]
        at_once(steps, steps[::-1])
        assert (history("kind"), Problem.objects.count()) == (["cart", "cart"], 0)

    def test_a_login_overlaps_forgetting(pot):
        request, ann = visit(), user("ann")
        for who in (request, ann):
            recs.track(who, pot, "like")
        at_once([lambda: login(request, ann), list], [list, lambda: recs.forget(ann)])
        assert (history(), Problem.objects.count()) == ([], 0)


def configuration():
    return [
        sorted(model.objects.values_list(*fields))
        for model, *fields in (
            (Strategy, "name"),
            (Placement, "name", "strategy__name"),
            (Fallback, "placement__name", "strategy__name", "position"),
            (Part, "hybrid__name", "strategy__name", "weight"),
        )
    ]


def test_a_dump_restores_the_configuration_as_staff_left_it(tmp_path):
    call_command("flush", interactive=False)
    Placement.objects.filter(name="trending").delete()
    Fallback.objects.filter(placement__name="for-you").first().delete()
    for remade in (Fallback.objects.first(), Part.objects.first(), Placement.objects.last()):
        remade.delete()
        remade.save()
    Part.objects.filter(strategy__name="top-rated").delete()
    Strategy.objects.get(name="top-rated").delete()
    edited, dump = configuration(), str(tmp_path / "dump.json")
    call_command("dumpdata", "recframework", output=dump, verbosity=0)
    call_command("flush", interactive=False)
    for _ in range(2):
        call_command("loaddata", dump, verbosity=0)
        call_command("migrate", verbosity=0)
        assert configuration() == edited
