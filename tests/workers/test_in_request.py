"""A build that the admin starts, outside any transaction, as on a real site."""

import threading

import pytest

from recframework.engine.jobs import dispatch, runs
from recframework.models import Control
from tests.workers.shop import fill, show


@pytest.mark.django_db(transaction=True)
def test_a_slow_build_goes_on_after_its_request(shop, monkeypatch):
    fill()
    show(similar_items="best-sellers")
    answered, run_inline = threading.Event(), runs.run_inline
    monkeypatch.setattr(runs, "run_inline", lambda run: answered.wait(60) and run_inline(run))
    monkeypatch.setattr(dispatch, "PATIENCE", 0)
    before = set(threading.enumerate())
    dispatch.launch(run := runs.start())
    [building] = set(threading.enumerate()) - before
    assert Control.get().published_id is None
    answered.set()
    building.join()
    assert Control.get().published_id == run.pk
