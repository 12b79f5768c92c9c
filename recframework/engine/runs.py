"""The life of a run: stages of tasks, counted in the database.

Whoever calls `work` does a task. In place, `work_off` calls it for each; on workers, Celery does.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import F
from django.utils import timezone
from django.utils.module_loading import import_string
from threadpoolctl import threadpool_limits

from recframework import db
from recframework.engine.plan import StrategyError
from recframework.failsoft import logger
from recframework.models import Run, Task

Status = Run.Status

STAGES = {
    Run.Kind.FULL: "recframework.engine.build.FULL",
    Run.Kind.PARTIAL: "recframework.engine.build.PARTIAL",
    Run.Kind.TRIAL: "recframework.engine.build.TRIAL",
    Run.Kind.BACKTEST: "recframework.engine.backtest.STAGES",
}
PUBLISHING = (Run.Kind.FULL, Run.Kind.PARTIAL)


class Stopped(Exception):
    """The run was cancelled or superseded while this task was at work."""


@dataclass(frozen=True)
class Stage:
    """`tasks` gives each task's label and arguments; `do` gets the run and those arguments.
    A failed task fails the whole run only if its stage is `vital`."""

    name: str
    do: Callable[..., dict[str, Any] | None]
    tasks: Callable[[Run], Iterable[tuple[str, dict[str, Any]]]] | None = None  # None: just one
    vital: bool = False


def start(kind: str = Run.Kind.FULL, **options: Any) -> Run:
    """Queue a run. A full build supersedes any build that is under way."""
    with db.atomic():
        if kind == Run.Kind.FULL:
            for older in Run.objects.filter(kind__in=PUBLISHING, status__in=Run.OPEN):
                cancel(older, "A newer build took over.")
        run = Run.objects.create(kind=kind, options=options)
        first = _stages(run)[0].name
        run.tasks.create(stage=first, label=first)
    return run


def cancel(run: Run, why: str = "") -> None:
    close(run, Status.CANCELLED, why)


def close(run: Run, status: str, error: str = "") -> None:
    still_open = Run.objects.filter(pk=run.pk, status__in=Run.OPEN)
    if still_open.update(status=status, error=error, finished_at=timezone.now()):
        run.tasks.filter(status__in=Run.OPEN).update(status=Status.CANCELLED)


def check_open(run: Run) -> None:
    """Tasks call this as they go: it is their heartbeat, and how they learn of a cancellation."""
    if not Run.objects.filter(pk=run.pk, status__in=Run.OPEN).update(heartbeat_at=timezone.now()):
        raise Stopped


def work_off(run: Run, progress: Callable[[Task], None] = lambda task: None) -> Run:
    """Do all of a run's tasks here and now."""
    while task := run.tasks.filter(status=Status.QUEUED).first():
        work(task.pk)
        task.refresh_from_db()
        progress(task)
    run.refresh_from_db()
    return run


def work(task_id: int) -> list[int]:
    """Do a task, unless someone else has. Returns the tasks that its end has made ready."""
    now, mine = timezone.now(), Task.objects.filter(pk=task_id)
    claim = {"status": Status.RUNNING, "attempts": F("attempts") + 1, "heartbeat_at": now}
    if not mine.filter(status=Status.QUEUED).update(**claim):
        return []
    task = mine.select_related("run").get()
    run, stage = task.run, next(s for s in _stages(task.run) if s.name == task.stage)
    Run.objects.filter(pk=run.pk, status=Status.QUEUED).update(
        status=Status.RUNNING, started_at=now
    )
    outcome: dict[str, Any] = {"status": Status.DONE}
    started = time.perf_counter()
    try:
        check_open(run)
        # One core a task: BLAS threads that spin on a busy machine starve the shop, and us.
        with threadpool_limits(1):
            outcome["result"] = stage.do(run, **task.arguments) or {}
    except Stopped:
        return []
    except Exception as error:
        logger.exception("%s failed at %s", run, task.label)
        outcome = {"status": Status.FAILED, "error": describe(error)}
    mine.filter(status=Status.RUNNING).update(seconds=time.perf_counter() - started, **outcome)
    if outcome["status"] == Status.FAILED and stage.vital:
        close(run, Status.FAILED, outcome["error"])
    return advance(run, stage.name)


def advance(run: Run, stage: str) -> list[int]:
    """If this stage has ended, create the tasks of the next that has any."""
    stages = _stages(run)
    later = stages[[each.name for each in stages].index(stage) + 1 :]
    if run.tasks.filter(status__in=Run.OPEN).exists():
        return []
    try:
        run.refresh_from_db()
        check_open(run)
        tasks: list[Task] = []
        while later and not tasks:
            following = later.pop(0)
            planned = following.tasks(run) if following.tasks else [(following.name, {})]
            tasks = [
                Task(run=run, stage=following.name, label=label[:255], arguments=arguments)
                for label, arguments in planned
            ]
        with db.atomic():
            check_open(run)  # locks the run's row, so only one of two last tasks goes on
            if run.tasks.order_by("pk").values_list("stage", flat=True).last() != stage:
                return []
            Task.objects.bulk_create(tasks)
    except Stopped:
        return []
    except Exception as error:
        logger.exception("%s failed after %s", run, stage)
        close(run, Status.FAILED, describe(error))
        return []
    if not tasks:
        close(run, Status.DONE)
    return list(run.tasks.filter(status=Status.QUEUED).values_list("pk", flat=True))


def describe(error: BaseException) -> str:
    text = str(error) if isinstance(error, StrategyError) else f"{type(error).__name__}: {error}"
    return text.encode(errors="replace").decode().replace("\x00", "")[:2000]


def _stages(run: Run) -> list[Stage]:
    return import_string(STAGES[Run.Kind(run.kind)])
