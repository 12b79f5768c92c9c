import argparse
import faulthandler
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.base import CommandError, CommandParser

from recframework import db
from recframework.core.manifest import Manifest
from recframework.engine.jobs import resource_limits, runs, schedule, subprocesses
from recframework.engine.reports import BuildReport
from recframework.ingest import losses
from recframework.management.base import TablesCommand
from recframework.models import Run, Task


@contextmanager
def last_resort() -> Iterator[None]:
    """Compiled code that hangs heeds no signal. This says where it hung, and exits with 1."""
    faulthandler.dump_traceback_later(
        resource_limits.time_limit() + resource_limits.GRACE, exit=True, file=2
    )
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


class Command(TablesCommand):
    help = "Sync the registered models, fit the strategies in use, and publish their lists."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--learn", action="store_true", help="Let hybrids learn afresh.")
        parser.add_argument(
            "--refresh",
            action="store_true",
            help="Only take in the orders, views and products that came since the last build.",
        )
        parser.add_argument(
            "--if-due",
            action="store_true",
            help="For cron: do only what the schedule or staff have asked for, if anything.",
        )
        parser.add_argument(
            "--accept-loss",
            action="store_true",
            help="The rows whose loss stopped the last build are meant to be gone.",
        )
        parser.add_argument("--helping", help=argparse.SUPPRESS)

    def run_from_argv(self, argv: list[str]) -> None:
        with resource_limits.rare_collections():  # loading the libraries gains from it too
            super().run_from_argv(argv)

    def handle(self, *, learn: bool, if_due: bool, verbosity: int, **options: Any) -> None:
        if if_due and (learn or options["refresh"]):
            raise CommandError(
                "--if-due follows the schedule, so it takes no --learn or --refresh."
            )
        if learn and options["refresh"]:
            raise CommandError("A refresh keeps what hybrids learned, so it cannot --learn.")
        if options["accept_loss"]:
            losses.accept()
        self.verbosity = verbosity - if_due if verbosity else 0  # cron mails whatever is printed
        if options["helping"]:
            with last_resort():
                subprocesses.help_with(options["helping"], self.show_task)
        elif options["refresh"]:
            self.check_outcome(self.run_inline(self.start_refresh()))
        elif not if_due:
            self.check_outcome(self.run_inline(runs.start(learn=learn)))
        else:
            for run in [self.run_inline(run) for run in schedule.tick()]:
                if run.status != Run.Status.CANCELLED:
                    self.check_outcome(run)

    def start_refresh(self) -> Run:
        schedule.look_for_reloads()
        with db.locked():
            if running := runs.open_builds().first():
                raise CommandError(f"{running} is under way. A tick carries on if it has died.")
            if not schedule.may_refresh():
                self.stdout.write(
                    "No build is on show that a refresh could add to: building in full."
                )
                return runs.start()
            return runs.start(Run.Kind.REFRESH)

    def run_inline(self, run: Run) -> Run:
        if not getattr(self, "_called_from_command_line", False):
            return runs.run_inline(run, self.show_task)
        with last_resort(), subprocesses.started(run, self.verbosity):
            return runs.run_inline(run, self.show_task)

    def check_outcome(self, run: Run) -> None:
        if run.status != Run.Status.DONE:
            self.require_tables()
            raise CommandError(f"{run} stopped, and the old lists stay. {run.error}")
        if run.kind not in Run.PUBLISHING:
            return
        if self.verbosity:
            self.summarise(run)
        report = BuildReport.from_json(run.report)
        if failed := report.failed | report.failed_extractors:
            lines = "".join(f"\n  {name}: {error}" for name, error in failed.items())
            raise CommandError(f"These failed; a strategy keeps its last good lists:{lines}")

    def show_task(self, task: Task) -> None:
        if self.verbosity:
            outcome = "" if task.status == Run.Status.DONE else f"  {task.status}"
            self.stdout.write(f"{task.seconds:6.1f} s  {task.label}{outcome}")

    def summarise(self, run: Run) -> None:
        report = BuildReport.from_json(run.report)
        self.stdout.write(
            f"\n{report.items:,} items, {report.people:,} people, {report.events:,} events"
        )
        for entry in Manifest.from_json(run.manifest).entries.values():
            if run.kind == Run.Kind.FULL and entry.asked:
                name = f"{entry.strategy} ({entry.goal})"
                self.stdout.write(f"  {name:44}{entry.answered:>9,} of {entry.asked:,} lists")
        assert run.started_at
        assert run.finished_at
        seconds = (run.finished_at - run.started_at).total_seconds()
        if run.published_at:
            self.stdout.write(self.style.SUCCESS(f"Published build {run.pk} in {seconds:.1f} s."))
        else:
            self.stdout.write(self.style.WARNING("Not published: staff have paused publishing."))
