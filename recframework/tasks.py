"""Celery's way in. A worker imports this before it forks, so it must load nothing that computes."""

from threading import Timer

from celery import shared_task

from recframework.engine.jobs import clocks, dispatch, runs, schedule
from recframework.failsoft import logger

IDLE = 30  # seconds without a task, after which a process lets go of its snapshot

# The database, not the broker, knows which tasks are outstanding.
OPTIONS = {"ignore_result": True, "acks_late": False}

_idle: list[Timer] = []


@shared_task(name=dispatch.TASK, **OPTIONS)
def work(task_id: int) -> None:
    while _idle:
        _idle.pop().cancel()
    try:
        dispatch.send(runs.work(task_id))
    except (dispatch.BrokerError, MemoryError):
        logger.exception("A run is held up until a later tick")
    finally:
        _idle.append(timer := Timer(IDLE, runs.release_memory))
        timer.daemon = True
        timer.start()


@shared_task(name="recframework.tick", time_limit=clocks.time_limit(), **OPTIONS)
def tick() -> None:
    try:
        schedule.tick_on_workers()
    except (dispatch.BrokerError, MemoryError):
        logger.exception("A run is held up until a later tick")
