"""Where a run is worked on: on the site's Celery workers, here and now, or at the next tick."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

from django.db import connections, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from recframework import db
from recframework.conf import setting
from recframework.engine.jobs import clocks, runs
from recframework.hosts import registry
from recframework.models import Interaction, Item, Run

TASK = "recframework.work"
BROKER_SECONDS = 2
# A shop up to this size is built in a few seconds, which a request can wait for.
SMALL_ITEMS, SMALL_EVENTS = 2_000, 50_000


class BrokerError(Exception):
    """The broker did not take a task. The run stays queued, and a later tick sends it again."""


def launch(run: Run) -> Literal["workers", "here", "waiting"]:
    """Get a queued run going without holding up a request for long. Raises `BrokerError`."""
    if has_workers():
        if connections[db.alias()].in_atomic_block:  # no worker can see the run yet
            with _broker():
                transaction.on_commit(partial(send_queued, run), db.alias(), robust=True)
        else:
            send_queued(run)
        return "workers"
    if not is_small():
        return "waiting"
    runs.work_off(run)
    return "here"


def has_workers() -> bool:
    """Whether the site has a Celery app with a broker; not whether a worker is running now."""
    return _app() is not None


def is_small() -> bool:
    """The site's own tables count too: the first build has yet to sync them."""

    def exceed(limit: int, tables: list[QuerySet[Any]]) -> bool:
        return sum(rows.order_by().values("pk")[: limit + 1].count() for rows in tables) > limit

    return not (
        exceed(SMALL_ITEMS, [Item.objects.all()])
        or exceed(SMALL_EVENTS, [Interaction.objects.all()])
        or exceed(SMALL_ITEMS, [catalog.objects() for catalog in registry.catalogs.values()])
        or exceed(SMALL_EVENTS, [source.queryset() for source in registry.sources.values()])
    )


def send_queued(run: Run) -> None:
    send(runs.queued(run))
    runs.touch(run)


def send(task_ids: list[int]) -> None:
    if not task_ids:
        return
    app, limit = _app(), clocks.time_limit()
    # Limits of our own: the site's defaults are meant for its e-mails.
    options = {"soft_time_limit": limit, "time_limit": limit + clocks.GRACE}
    options |= {"queue": queue} if (queue := setting("QUEUE")) else {}
    with _broker() as connection:
        for pk in task_ids:
            app.send_task(
                TASK, [pk], connection=connection, retry=False, ignore_result=True, **options
            )


@contextmanager
def _broker() -> Iterator[Any]:
    """A connection of our own, since the site's would wait for ever on a broker that hangs."""
    names = ("socket_timeout", "socket_connect_timeout", "read_timeout", "write_timeout")
    options = dict.fromkeys(names, BROKER_SECONDS) | {"max_retries": 0}
    connection = _app().connection_for_write(
        connect_timeout=BROKER_SECONDS, transport_options=options
    )
    try:
        with connection:
            yield connection.ensure_connection(max_retries=0)
    except Exception as error:  # each transport has errors of its own
        message = _("Celery’s broker did not answer (%s). The work starts once it is back.")
        raise BrokerError(message % error) from error


def _app() -> Any:
    """The site's app. Celery's `current_app` would miss it in any thread but the first, and would
    make up one that sends to a broker on localhost."""
    state = sys.modules.get("celery._state")
    apps = [state._tls.current_app, *state._get_active_apps()] if state else []
    own = (app for app in apps if app and app.main != "default")
    return next((a for a in own if a.conf.broker_write_url and not a.conf.task_always_eager), None)
