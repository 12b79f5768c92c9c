import json
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser

from recframework.experiments import lifecycle
from recframework.experiments.outcomes import COLUMNS, Outcomes, is_whole
from recframework.experiments.report import ExperimentReport, forecast, signed
from recframework.files.writers import csv_lines, replacing
from recframework.management.base import TablesCommand
from recframework.models import Experiment, Placement

ACTIONS = {  # and the options that each takes
    "start": ("placement", "site_wide", "against", "shares"),
    "report": ("json", "people"),
    "stop": ("keep_winner",),
}


class Command(TablesCommand):
    help = "Start a controlled experiment, read its report, or stop it."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("action", choices=list(ACTIONS))
        add("name")
        add("--placement", help="Whose strategy to test.")
        add("--site-wide", action="store_true", help="Hide every widget from a few people instead.")
        add("--against", nargs="+", action="extend", help="Strategies, nothing or site.")
        add(
            "--shares", nargs="+", type=float, help="Today's first. Default: equal; site-wide 95 5."
        )
        add("--json", action="store_true", help="Print the report as JSON.")
        add("--people", type=Path, metavar="FILE", help="Also write each person's row, as CSV.")
        add("--keep-winner", action="store_true", help="Give everyone the winner, if there is one.")

    def handle(self, *, action: str, name: str, **options: Any) -> None:
        for option in {o for own in ACTIONS.values() for o in own} - set(ACTIONS[action]):
            if options[option]:
                raise CommandError(f"{action} does not take --{option.replace('_', '-')}.")
        try:
            getattr(self, action)(name, *(options[option] for option in ACTIONS[action]))
        except lifecycle.Unbuilt as error:
            hint = "The plan is saved: run recs_build, and then this command again."
            raise CommandError(f"{error.messages[0]} {hint}") from None
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None

    def start(
        self, name: str, where: str | None, site_wide: bool, against: Any, shares: Any
    ) -> None:
        if bool(where) == site_wide:
            raise CommandError("Give either --placement or --site-wide.")
        placement = Placement.objects.filter(name=where).first()
        if where and not placement:
            known = ", ".join(Placement.objects.values_list("name", flat=True))
            raise CommandError(f"No placement is named {where!r}. Known: {known}.")
        rivals = [each for given in against or ["nothing"] * site_wide for each in given.split(",")]
        lifecycle.start(experiment := lifecycle.plan(name, placement, rivals, shares or ()))
        arms = experiment.arms.all()
        self.stdout.write(f"Started: {', '.join(f'{a.name} {a.share:.1%}' for a in arms)}.")
        for weeks, lift in forecast([arm.share for arm in arms]).items():
            found = f"a lift of {lift:.0%} could be detected" if lift else "too few would buy"
            self.stdout.write(f"In {weeks} weeks like the last {weeks}, {found}.")

    def report(self, name: str, as_json: bool, people: Path | None) -> None:
        report = ExperimentReport.of(experiment := self.started(name))
        conclusion = report.conclusion(bool(experiment.running))
        marks = lifecycle.warnings(experiment)
        if people and not is_whole(experiment):
            raise CommandError(
                "Retention has deleted its orders, so each person's row would be wrong."
            )
        if people:
            try:
                with replacing(people) as file:
                    file.writelines(csv_lines(COLUMNS, Outcomes(experiment).rows()))
            except OSError as error:
                raise CommandError(f"{people} could not be written: {error.strerror}.") from None
        if as_json:
            about: dict[str, Any] = {"name": name, "placement": experiment.placement or None}
            about |= {"running": bool(experiment.running), "conclusion": conclusion}
            self.stdout.write(json.dumps(about | {"warnings": marks} | report.to_json()))
            return
        self.stdout.write(f"{'':24}{'people':>10}{'buyers':>10}{'revenue':>15}{'clicks':>10}  lift")
        for arm in report.arms:
            counts = f"{arm.people:10,}{arm.buyers:10,}{arm.revenue:15,.2f}{arm.clicks:10,}"
            lift = signed(arm.interval[0]) if arm.interval else ""
            self.stdout.write(f"{arm.name:24}{counts}  {lift}")
        self.stdout.write("\n".join(["", conclusion, *marks]))

    def stop(self, name: str, keep_winner: bool) -> None:
        experiment = self.started(name)
        lifecycle.stop(experiment, ExperimentReport.of(experiment).winner if keep_winner else None)
        kept = (
            f"Everyone now gets {experiment.kept}." if experiment.kept else "Nothing was changed."
        )
        self.stdout.write(f"Stopped. {kept}")

    def started(self, name: str) -> Experiment:
        started = {each.name: each for each in Experiment.objects.exclude(started_at=None)}
        if name not in started:
            known = ", ".join(started) or "none"
            raise CommandError(f"No experiment named {name!r} has started. Known: {known}.")
        return started[name]
