"""Celery's way in. A worker imports this before it forks, so it must load nothing that computes."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

from celery import shared_task
from celery.exceptions import OperationalError

from recframework.conf import setting
from recframework.engine.jobs import resource_limits, runs, schedule
from recframework.hosts.failsoft import logger

IDLE = 30  # seconds without a task, after which a process lets go of its snapshot

# The database, not the broker, knows which tasks are outstanding.
OPTIONS = {"ignore_result": True, "acks_late": False}

_idle: list[Timer] = []


@shared_task(name="recframework.work", **OPTIONS)
def work(task_id: int) -> None:
    while _idle:
        _idle.pop().cancel()
    try:
        with _until_next_tick():
            _send(runs.work(task_id))
    finally:
        _idle.append(timer := Timer(IDLE, runs.release_memory))
        timer.daemon = True
        timer.start()


@shared_task(name="recframework.tick", time_limit=resource_limits.time_limit(), **OPTIONS)
def tick() -> None:
    with _until_next_tick():
        for run in schedule.tick():
            _send(runs.queued(run))


def _send(task_ids: list[int]) -> None:
    # Limits of our own: the site's defaults are meant for its e-mails.
    limit = resource_limits.time_limit()
    options = {"soft_time_limit": limit, "time_limit": limit + resource_limits.GRACE}
    options |= {"queue": queue} if (queue := setting("QUEUE")) else {}
    for pk in task_ids:
        work.apply_async([pk], **options)


@contextmanager
def _until_next_tick() -> Iterator[None]:
    """Celery would stop the host's whole worker for a MemoryError."""
    try:
        yield
    except (OperationalError, MemoryError):
        logger.exception("A run is held up until a later tick")
