"""Fixtures for every test folder."""

import os
import signal

import pytest

import recframework as recs
from recframework.hosts import failsoft, registry
from recframework.ingest import live
from tests.host import shop as host


@pytest.fixture
def register():
    """`register("host.Product", Products, key="sku")`: for this test, with options changed."""

    def add(model, described, **options):
        recs.register(model)(type(described.__name__, (described,), options))
        live.connect()

    yield add
    for registered in (registry.catalogs, registry.sources, registry.people, registry.refused):
        registered.clear()
    live._due.clear()
    failsoft._reported.clear()


@pytest.fixture
def shop(db, register):
    """Registers the products and orders of `tests.host`; has `product`, `user` and `order`."""
    register("host.Product", host.Products)
    register("host.OrderLine", host.Purchases)
    return host


@pytest.fixture
def commit(django_capture_on_commit_callbacks):
    """`with commit():` runs what waits for a commit, which a test's transaction never makes."""

    def block(execute=True):
        live._due.clear()  # what was saved before the block is not part of it
        return django_capture_on_commit_callbacks(execute=execute)

    return block


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would every process that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("django_db") or "django_db_setup" in item.fixturenames:
            item.add_marker("database")


def pytest_sessionfinish(session):
    """CI sets SKIPS_FAIL: there, a skip means that something was not installed."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("SKIPS_FAIL") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
