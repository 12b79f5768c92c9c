"""More processes for `recs_build`. Like Celery's workers, they share only the database with it.

They are not forks, which numeric libraries do not survive, nor threads, which Python's lock would
make take turns. The build does not depend on them: what they leave undone, it does itself.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from importlib import import_module

from django.conf import settings
from django.db.models import F

from recframework.conf import setting
from recframework.engine.jobs import dispatch, runs
from recframework.hosts.failsoft import failsoft
from recframework.models import Run, Task


@contextmanager
def started(run: Run, verbosity: int) -> Iterator[None]:
    """Helpers for a run, which load their libraries while it reads the shop."""
    # The time tells our run from another database's, should a helper get other settings.
    ticket = f"{os.getpid()} {run.pk} {run.created_at.isoformat()}"
    command = [sys.executable, "-Pm", "django", "recs_build", "--skip-checks", f"-v{verbosity}"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUNBUFFERED": "1"}
    with ExitStack() as stack:
        for _ in range(_wanted()):
            with failsoft("starting another process for a build"):
                # In a group of its own, so that Ctrl-C reaches only the build, which then ends it.
                helper = subprocess.Popen([*command, "--helping", ticket], env=env, process_group=0)
                stack.callback(stack.enter_context(helper).kill)
        yield


def help_with(ticket: str, progress: Callable[[Task], None]) -> None:
    """Do a share of the stages that fan out, for as long as the process that asked is there."""
    parent, pk, created_at = ticket.split()
    import_module("recframework.engine.builds")
    run = Run.objects.get(pk=pk, created_at=datetime.fromisoformat(created_at))
    # A stage's only task, such as publishing, and the one that plans it stay with the build.
    shared = run.tasks.exclude(label=F("stage"))
    while os.getppid() == int(parent):
        if not runs.work_one(shared, progress):
            time.sleep(runs.POLL_SECONDS)


def cores() -> int:
    from joblib import cpu_count  # unlike `os`, it heeds a container's quota; slow to import

    return cpu_count()


def _wanted() -> int:
    brief = dispatch.is_small()  # over before a helper is ready
    if brief or not settings.SETTINGS_MODULE:  # no other process can read `settings.configure`
        return 0
    return min(int(setting("PROCESSES")), cores()) - 1
