from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from recframework.engine import runs
from recframework.models import Run, Task


class Command(BaseCommand):
    help = "Sync the registered models, fit the strategies in use, and publish their lists."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--learn", action="store_true", help="Let hybrids learn afresh.")

    def handle(self, *, learn: bool, verbosity: int, **options: Any) -> None:
        self.verbosity = verbosity
        run = runs.work_off(runs.start(learn=learn), self.show_task)
        if run.status != Run.Status.DONE:
            raise CommandError(f"{run} stopped, and the old lists stay. {run.error}")
        if verbosity:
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
