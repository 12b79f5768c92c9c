import argparse
import faulthandler
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.base import CommandError, CommandParser

from recframework.engine.jobs import clocks, dispatch, helpers, runs, schedule, thrift
from recframework.ingest import losses
from recframework.management.base import TablesCommand
from recframework.models import Run, Task


@contextmanager
def last_resort() -> Iterator[None]:
    """Compiled code that hangs heeds no signal. This says where it hung, and exits with 1."""
    faulthandler.dump_traceback_later(clocks.time_limit() + clocks.GRACE, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


class Command(TablesCommand):
    help = "Sync the registered models, fit the strategies in use, and publish their lists."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--learn", action="store_true", help="Let hybrids learn afresh.")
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
        with thrift.rare_collections():  # loading the libraries gains from it too
            super().run_from_argv(argv)

    def handle(self, *, learn: bool, if_due: bool, verbosity: int, **options: Any) -> None:
        if learn and if_due:
            raise CommandError("--if-due follows the schedule, so it cannot be told to --learn.")
        if options["accept_loss"]:
            losses.accept()
        self.verbosity = verbosity - if_due if verbosity else 0  # cron mails whatever is printed
        if options["helping"]:
            with last_resort():
                helpers.help_with(options["helping"], self.show_task)
        elif not if_due:
            self.check_outcome(self.work_off(runs.start(learn=learn)))
        elif dispatch.has_workers():
            try:
                schedule.tick_on_workers()
            except dispatch.BrokerError as error:
                raise CommandError(error) from error
        else:
            for run in [self.work_off(run) for run in schedule.tick()]:
                if run.status != Run.Status.CANCELLED:
                    self.check_outcome(run)

    def work_off(self, run: Run) -> Run:
        if not getattr(self, "_called_from_command_line", False):
            return runs.work_off(run, self.show_task)
        with last_resort(), helpers.started(run, self.verbosity):
            return runs.work_off(run, self.show_task)

    def check_outcome(self, run: Run) -> None:
        if run.status != Run.Status.DONE:
            self.require_tables()
            raise CommandError(f"{run} stopped, and the old lists stay. {run.error}")
        if run.kind not in runs.PUBLISHING:
            return
        if self.verbosity and run.kind == Run.Kind.FULL:
            self.summarise(run)
        if failed := run.report["failed"] | run.report.get("failed_extractors", {}):
            lines = "".join(f"\n  {name}: {error}" for name, error in failed.items())
            raise CommandError(f"These failed; a strategy keeps its last good lists:{lines}")

    def show_task(self, task: Task) -> None:
        if self.verbosity:
            outcome = "" if task.status == Run.Status.DONE else f"  {task.status}"
            self.stdout.write(f"{task.seconds:6.1f} s  {task.label}{outcome}")

    def summarise(self, run: Run) -> None:
        report = run.report
        self.stdout.write(
            f"\n{report['items']:,} items, {report['people']:,} people, {report['events']:,} events"
        )
        for entry in run.manifest["entries"].values():
            if entry.get("goal") and entry.get("asked"):
                name = f"{entry['strategy']} ({entry['goal']})"
                self.stdout.write(f"  {name:44}{entry['answered']:>9,} of {entry['asked']:,} lists")
        assert run.started_at
        assert run.finished_at
        seconds = (run.finished_at - run.started_at).total_seconds()
        if run.published_at:
            self.stdout.write(self.style.SUCCESS(f"Published build {run.pk} in {seconds:.1f} s."))
        else:
            self.stdout.write(self.style.WARNING("Not published: staff have paused publishing."))
