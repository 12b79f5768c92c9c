"""Syncing and reading are cut into tasks, and what passes between those is mapped."""

import tempfile
from datetime import timedelta
from itertools import groupby

import numpy as np
import pytest
import scipy.sparse as sp
from django.utils import timezone

import recframework as recs
from recframework.engine import snapshot_cache
from recframework.engine.data import blobs, mapping
from recframework.engine.jobs import runs
from recframework.models import Blob, Interaction, Run
from tests.host.models import OrderLine
from tests.shops import build

pytestmark = pytest.mark.django_db


@pytest.fixture
def orders(shop):
    products = [shop.product(f"Teapot {n}") for n in range(6)]
    for n in range(20):
        at = timezone.now() - timedelta(days=n)
        shop.order(shop.user(f"u{n}"), *products[n % 4 : n % 4 + 3], placed_at=at)
        recs.track(shop.user(f"v{n}"), kind="search", query=f"teapot {n % 3}")
    return products


def small_parts(monkeypatch):
    monkeypatch.setattr("recframework.ingest.scanning.PART", 7)
    monkeypatch.setattr("recframework.engine.builds.reading.EVENTS_IN_A_TASK", 11)


def seen_by_plugins():
    events = snapshot_cache.current_scorers().snapshot.data.events
    return {name: np.nan_to_num(column).tolist() for name, column in events.arrays().items()}


def test_many_parts_in_any_order_give_what_one_gives(orders, monkeypatch):
    build()
    whole = seen_by_plugins()
    small_parts(monkeypatch)
    Interaction.reports.synced().delete()
    run = runs.start()
    while waiting := runs.queued(run):
        snapshot_cache.release()  # as if each task had a process of its own
        runs.work_one(run.tasks.filter(pk=waiting[-1]), print)
    assert min(run.tasks.filter(stage=stage).count() for stage in ("scan", "read")) > 7
    assert Run.objects.first().report["synced"]["interactions"]["added"] == 60
    assert seen_by_plugins() == whole
    assert not Blob.objects.filter(name__regex="scratch|log ")


def test_a_worker_takes_up_a_strategy_that_nobody_has_and_keeps_to_it(orders, monkeypatch):
    monkeypatch.setattr("recframework.engine.builds.ranking.ROWS_IN_A_TASK", 2)
    ranking = (run := runs.start()).tasks.filter(stage="rank").exclude(label="rank")
    while not ranking.exists():
        runs.work(runs.queued(run)[0])
    anothers = ranking[1]
    ranking.filter(pk=anothers.pk).update(status=Run.Status.RUNNING)
    for message in runs.queued(run):
        runs.work(message)
    done = list(ranking.filter(status=Run.Status.DONE).order_by("started_at"))
    labels = [label for label, _ in groupby(task.label for task in done)]
    assert len(done) == len(ranking) - 1 > len(labels) == len(set(labels))
    assert labels[-1] == anothers.label


def test_only_what_no_part_finds_is_retracted(orders, monkeypatch):
    small_parts(monkeypatch)
    build()
    OrderLine.objects.filter(pk=OrderLine.objects.all()[31].pk)._raw_delete("default")
    build()
    counts = Run.objects.first().report["synced"]["interactions"]
    assert (counts["unchanged"], counts["retracted"], counts["added"]) == (59, 1, 0)


@pytest.mark.parametrize("where", ["memory", "file", "no room"])
def test_state_comes_back_as_it_was(where, monkeypatch, tmp_path):
    monkeypatch.setattr(blobs, "PIECE_BYTES", 1000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / ("gone" * (where == "no room"))))
    random = np.random.default_rng(0)
    state = {
        "strided": random.random((40, 30)).T[::2],
        "words": np.array(["thé", "", "a longer one"]),
        "one": np.array(True),
        "none": np.zeros((0, 3)),
        "days": np.arange(3).astype("datetime64[D]"),
        "pairs": np.array([(1, 2.5)], [("a", "i1"), ("b", "f8")]),
    }
    links = sp.random_array((50, 70), density=0.2, rng=random, format="csr")
    blobs.save(1, "state", state | {"links": links})
    for _ in range(2):
        loaded = blobs.load(1, "state", mapped=where != "memory")
        assert not (loaded.pop("links") != links).nnz
        assert {n: (a.dtype, a.tolist()) for n, a in loaded.items()} == {
            n: (a.dtype, a.tolist()) for n, a in state.items()
        }
        loaded["strided"][:] = 0  # which no other reader may see
    assert len(list(tmp_path.iterdir())) == (where == "file")
    mapping.clear()
    assert not list(tmp_path.iterdir())
