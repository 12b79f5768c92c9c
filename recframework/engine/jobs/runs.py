"""The life of a run: stages of tasks, counted in the database.

Whoever calls `work` does a task. In place, `run_inline` calls it for each; on workers, Celery does.
A task may be begun twice, so each must be idempotent; only the latest attempt counts.
"""

import gc
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from django.db import InterfaceError, OperationalError, connections
from django.db.models import F, QuerySet
from django.db.models.functions import Abs
from django.utils import timezone

from recframework import db
from recframework.db import leases
from recframework.engine import publishing
from recframework.engine.jobs import resource_limits
from recframework.engine.memory import give_back_memory
from recframework.engine.stages import (
    Stage,
    Stopped,
    current_task,
    describe,
    if_held,
    if_open,
    touch,
)
from recframework.hosts.failsoft import failsoft, logger
from recframework.models import Run, Task

LEASE = 90.0  # seconds without a heartbeat, after which a run counts as abandoned
ATTEMPTS = 3  # at a task whose process dies or whose database fails
RESERVED = 8  # tasks that a Celery worker of two processes holds back for itself, by default
LONG_TASK = 2  # seconds
POLL_SECONDS = 0.05  # between looks at a run whose remaining tasks others have
# The arguments of the task that lists a stage's tasks and then makes way for them.
PLANNING = {"planning": True}

_last_task = ContextVar("label and id of the last task", default=("", 0))


def start(kind: str = Run.Kind.FULL, **options: Any) -> Run:
    """Queue a run. A full build supersedes any build that is under way."""
    stages = _stages(kind)
    with db.locked():
        if kind == Run.Kind.FULL:
            for older in open_builds():
                cancel(older, "A newer build took over.")
        run = Run.objects.create(kind=kind, options=options)
        _enter(run, stages)
    return run


def open_builds() -> QuerySet[Run]:
    return Run.objects.filter(kind__in=Run.PUBLISHING, status__in=Run.OPEN)


def cancel(run: Run, why: str = "") -> None:
    close(run, Run.Status.CANCELLED, why)


def close(run: Run, status: str, error: str = "") -> None:
    with db.atomic():
        if if_open(run).update(status=status, error=error, finished_at=timezone.now()):
            run.tasks.filter(status__in=Run.OPEN).update(status=Run.Status.CANCELLED)


def queued(run: Run) -> list[int]:
    return list(run.tasks.filter(status=Run.Status.QUEUED).values_list("pk", flat=True))


def adopt(run: Run) -> bool:
    """Take over a run that nobody attends to. Tasks that were under way count as lost."""
    now, silent = timezone.now(), leases.lapsed(if_open(run), LEASE)
    if not (beats := silent.values_list("heartbeat_at", flat=True)):
        return False
    last_beat = beats[0] or now
    with db.atomic():
        if not leases.renew(silent):
            return False
        for task in run.tasks.filter(status=Run.Status.RUNNING):
            if (
                last_beat - (task.started_at or now)
            ).total_seconds() >= resource_limits.time_limit():
                _end(task, error=resource_limits.overdue())
            else:
                _end(task, error="Its process died, perhaps for lack of memory.", retry=True)
    return True


def run_inline(run: Run, progress: Callable[[Task], None] = lambda task: None) -> Run:
    """Do all of a run's tasks here and now, within the time limit."""
    try:
        with resource_limits.alarm():
            while (worked := work_one(run.tasks.all(), progress)) or if_open(run).exists():
                if not (worked or adopt(run)):  # another process has the remaining tasks
                    time.sleep(POLL_SECONDS)
    except resource_limits.Overdue:
        logger.exception("%s ran out of time", run)
        close(run, Run.Status.FAILED, resource_limits.overdue())
        _tidy()
    except KeyboardInterrupt:
        cancel(run, "It was interrupted.")  # or the next tick would carry on with it
        raise
    finally:
        release_memory()
    run.refresh_from_db()
    return run


def work_one(among: QuerySet[Task], progress: Callable[[Task], None]) -> bool:
    """Do one of these tasks that waits. Says whether there was one."""
    if task := _claim(among):
        _work(task)
        for ended in Task.objects.filter(pk=task.pk).only("label", "status", "seconds"):
            progress(ended)
    return bool(task)


def work(task_id: int) -> list[int]:
    """Do this task or another of its stage. Returns the tasks that workers should now be sent."""
    named = Task.objects.filter(pk=task_id).values("run", "stage").first()
    return _work(task) if named and (task := _claim(Task.objects.filter(**named))) else []


def _work(task: Task) -> list[int]:
    run, holding, started = task.run, current_task.set(task), time.perf_counter()
    outcome: dict[str, Any]
    try:
        outcome = _do(task)
    except Stopped:
        release_memory()
        return []
    except Exception as error:  # MemoryError too, which would stop the host's whole worker
        logger.exception("%s failed at %s", run, task.label)
        release_memory()
        outcome = {"error": describe(error), "retry": _lost_database(error)}
    finally:
        current_task.reset(holding)
    task.seconds = time.perf_counter() - started
    if task.seconds > LONG_TASK:
        gc.collect()  # a plugin's arrays may hang on a cycle
        give_back_memory()
    ready = _end(task, **outcome)
    if not ready and not if_open(run).exists():
        _tidy()
    return ready


def release_memory() -> None:
    from recframework.engine import snapshot_cache  # only a process that works loads SciPy

    snapshot_cache.release()


def _claim(among: QuerySet[Task]) -> Task | None:
    while task := _best_for_us(among):
        if _take(task):
            _last_task.set((task.label, task.pk))
            return task
    return None


def _best_for_us(among: QuerySet[Task]) -> Task | None:
    """Tasks with one label need the same things worked out, which each process does for itself. So
    we keep to our last label, then take one that nobody has, and then help from the far end."""
    waiting = among.filter(status=Run.Status.QUEUED).select_related("run")
    if not (furthest := waiting.last()):
        return None
    label, pk = _last_task.get()
    own = waiting.filter(label=label).order_by(Abs(F("pk") - pk))
    taken = among.filter(status=Run.Status.RUNNING).values("label")
    return own.first() or waiting.exclude(label__in=taken).first() or furthest


def _take(task: Task) -> bool:
    """Unless someone else is quicker."""
    now, tasks = timezone.now(), Task.objects.filter(pk=task.pk)
    claim = {"status": Run.Status.RUNNING, "attempts": task.attempts + 1, "started_at": now}
    with db.atomic():
        touch(task.run)
        if not tasks.filter(status=Run.Status.QUEUED, attempts=task.attempts).update(**claim):
            return False
        if not task.run.started_at:
            if_open(task.run).filter(started_at=None).update(
                status=Run.Status.RUNNING, started_at=now
            )
    task.attempts += 1
    return True


def _do(task: Task) -> dict[str, Any]:
    run, stage = task.run, _from_its_stage(task)[0]
    alive = leases.renewing(lambda: touch(run), LEASE / 6, resource_limits.time_limit())
    with resource_limits.one_core(), resource_limits.rare_collections(), alive:
        if stage.tasks and task.arguments == PLANNING:
            return {"planned": list(stage.tasks(run))}
        return {"result": stage.do(run, **task.arguments)}


def _end(
    task: Task,
    result: dict[str, Any] | None = None,
    planned: list[tuple[str, dict[str, Any]]] | None = None,
    error: str = "",
    retry: bool = False,
) -> list[int]:
    """Record an attempt's outcome and, with a stage's last task, enter the next: all or nothing."""
    run, (stage, *later) = task.run, _from_its_stage(task)
    again = retry and task.attempts < ATTEMPTS
    status = Run.Status.QUEUED if again else Run.Status.FAILED if error else Run.Status.DONE
    with db.atomic():
        is_open = touch(run)  # so only one of two last tasks goes on
        outcome = {"status": status, "result": result or {}, "error": error}
        if not if_held(task).update(seconds=task.seconds, **outcome) or not is_open:
            return []
        if again:
            return [task.pk]
        if error and (stage.vital or task.arguments == PLANNING):
            close(run, Run.Status.FAILED, error)
            return []
        if error:  # the other blocks of the same work would only fail or hang in turn
            run.tasks.filter(label=task.label, status=Run.Status.QUEUED).update(**outcome)
        if planned is not None:
            run.tasks.filter(pk=task.pk).delete()
            Task.objects.bulk_create(
                Task(run=run, stage=stage.name, label=label[:255], arguments=arguments)
                for label, arguments in planned
            )
        if not run.tasks.filter(status__in=Run.OPEN).exists():
            _enter(run, later)
        elif planned is None:  # a busy worker may have reserved the last ones, so offer one again
            return waiting[:1] if len(waiting := queued(run)) <= RESERVED else []
        return queued(run)


def _enter(run: Run, stages: list[Stage]) -> None:
    if stages:
        name, arguments = stages[0].name, PLANNING if stages[0].tasks else {}
        run.tasks.create(stage=name, label=name, arguments=arguments)
    else:
        close(run, Run.Status.DONE)


def _tidy() -> None:
    """After any run, since those that fail or only measure leave rows behind as well."""
    with failsoft("deleting old builds"):
        publishing.prune()


def _lost_database(error: BaseException) -> bool:
    """Whether the database was at fault. A dropped connection is made anew on its next use."""
    for connection in connections.all(initialized_only=True):
        if connection.connection and not connection.in_atomic_block and not connection.is_usable():
            connection.close()
    return any(isinstance(e, OperationalError | InterfaceError) for e in (error, error.__cause__))


def _from_its_stage(task: Task) -> list[Stage]:
    stages = _stages(task.run.kind)
    return stages[[stage.name for stage in stages].index(task.stage) :]


def _stages(kind: str) -> list[Stage]:
    from recframework.engine import builds  # only a process that works loads SciPy
    from recframework.engine.backtests import backtest

    return {
        Run.Kind.FULL: builds.FULL,
        Run.Kind.REFRESH: builds.REFRESH,
        Run.Kind.TRIAL: builds.TRIAL,
        Run.Kind.BACKTEST: backtest.STAGES,
    }[Run.Kind(kind)]
