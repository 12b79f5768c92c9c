"""What a kind of run is made of, and what its tasks may ask of the run."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from recframework.core.keys import storable
from recframework.db import leases
from recframework.models import Run, Task

Tasks = Iterator[tuple[str, dict[str, Any]]]  # the label and the arguments of each

current_task: ContextVar[Task | None] = ContextVar("task", default=None)


class Stopped(Exception):
    """The run was cancelled or superseded, or this task was given to someone else."""


class StrategyError(Exception):
    """A strategy cannot run. The message names it and says why."""


@dataclass(frozen=True)
class Stage:
    """`tasks` gives each task's label and arguments; `do` gets the run and those arguments.
    A failed task fails the whole run only if its stage is `vital`."""

    name: str
    do: Callable[..., dict[str, Any] | None]
    tasks: Callable[[Run], Tasks] | None = None  # None: just one
    vital: bool = False


def check_open(run: Run) -> None:
    """Tasks call this before they write, to learn whether they are still wanted."""
    task = current_task.get()
    if not touch(run) or (task and not if_held(task).exists()):
        raise Stopped


def touch(run: Run) -> bool:
    """Say that someone attends to the run, if it is open. In a transaction this locks its row."""
    return leases.renew(if_open(run))


def if_open(run: Run) -> QuerySet[Run]:
    return Run.objects.filter(pk=run.pk, status__in=Run.OPEN)


def if_held(task: Task) -> QuerySet[Task]:
    """The task's row, unless a later attempt has taken it."""
    return Task.objects.filter(pk=task.pk, status=Run.Status.RUNNING, attempts=task.attempts)


def describe(error: BaseException) -> str:
    text = str(error) if isinstance(error, StrategyError) else f"{type(error).__name__}: {error}"
    return storable(text, 2000)
