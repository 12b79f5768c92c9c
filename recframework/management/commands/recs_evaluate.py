import json
from argparse import ArgumentTypeError
from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandError, CommandParser

from recframework.core.goals import Goal
from recframework.engine.jobs import runs
from recframework.engine.plan import Spec
from recframework.engine.reports import BacktestReport, Outcome
from recframework.management.base import TablesCommand
from recframework.models import Placement, Run, Strategy, Task

LONGEST = 1000
COLUMNS = {
    "ndcg": "NDCG",
    "recall": "recall",
    "precision": "precision",
    "hit_rate": "hit rate",
    "coverage": "coverage",
    "overlap": "overlap",
    "diversity": "diversity",
    "novelty": "novelty",
    "own": "own",
    "rmse": "RMSE",
    "rmse_of_mean": "RMSE of mean",
    "predicted": "predicted",
}


def variation(text: str) -> tuple[str, str, list[str]]:
    """`ease.ridge=1,5`. The values stay text: a plugin's parameters convert and check them."""
    name, _, values = text.partition("=")
    strategy, _, parameter = name.strip().rpartition(".")
    if not (parameter and values):
        raise ArgumentTypeError(f"write [STRATEGY.]PARAMETER=VALUE,VALUE, not {text!r}")
    return strategy, parameter, list(dict.fromkeys(value.strip() for value in values.split(",")))


class Command(TablesCommand):
    help = "Backtest placements or strategies on the newest part of this site's history."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("names", nargs="*", metavar="STRATEGY_OR_PLACEMENT", help="By default every placement.")
        add("--placement", metavar="NAME", help="Where to try the strategies.")
        add(
            "--vary",
            type=variation,
            action="append",
            default=[],
            metavar="[STRATEGY.]PARAMETER=VALUE,VALUE",
            help="Compare values; of the first strategy, unless another or a part is named.",
        )
        add("--alone", action="store_true", help="Without fallbacks, rules and diversity.")
        add("-k", type=int, help="Results in a list: by default 10, or 100 for an audience.")
        add("--json", action="store_true", help="Print a JSON list of reports.")

    def handle(self, *, names: list[str], k: int | None, verbosity: int, **options: Any) -> None:
        if k is not None and not 1 <= k <= LONGEST:
            raise CommandError(f"-k must be from 1 to {LONGEST}, not {k}.")
        self.verbosity, reports = verbosity, []
        for placement, strategies in trials(names, options["placement"]).items():
            if not Goal(placement.goal).is_built:
                raise CommandError(
                    f"{placement} shows a person's own history: there is nothing to test."
                )
            run = runs.start(
                Run.Kind.BACKTEST,
                placement=placement.pk,
                strategies=[strategy.pk for strategy in strategies],
                vary=[(name or strategies[0].name, *rest) for name, *rest in options["vary"]],
                alone=options["alone"],
                k=k,
            )
            if runs.run_inline(run, self.show_task).status != Run.Status.DONE:
                raise CommandError(f"{run} stopped. {run.error}")
            reports.append(BacktestReport.from_json(run.report))
            if not options["json"]:
                self.stdout.write("\n".join(lines(reports[-1])) + "\n\n")
        if options["json"]:
            self.stdout.write(json.dumps([report.to_json() for report in reports], indent=2))
        if errors := [row.error for report in reports for row in report.rows if row.error]:
            raise CommandError("\n  ".join(["These failed:", *dict.fromkeys(errors)]))

    def show_task(self, task: Task) -> None:
        if self.verbosity:  # on stderr, so that stdout holds only the result
            self.stderr.write(f"{task.seconds:6.1f} s  {task.label}", str)


def trials(names: list[str], where: str | None) -> dict[Placement, list[Strategy]]:
    """Each placement to backtest, with the strategies to try in it."""
    placements = {placement.name: placement for placement in Placement.objects.order_by("pk")}
    known = {strategy.name: strategy for strategy in Strategy.objects.all()}
    if where and where not in placements:
        raise CommandError(f"No placement is named {where!r}. Known: {', '.join(placements)}.")
    if unknown := [
        name for name in names if name not in known and (where or name not in placements)
    ]:
        listed = ", ".join(known if where else dict.fromkeys([*placements, *known]))
        raise CommandError(f"Nothing to test is named {unknown[0]!r}. Known: {listed}.")
    if where:
        return {placements[where]: [known[name] for name in names] or [placements[where].strategy]}
    # A name that is both is a placement among placements, and a strategy among strategies.
    if all(name in placements for name in names):
        names = names or [name for name, each in placements.items() if Goal(each.goal).is_built]
        return {placements[name]: [placements[name].strategy] for name in names}
    strategies = [known[name] for name in names if name in known]
    if chosen := [placements[name] for name in names if name not in known]:
        return {placement: [placement.strategy, *strategies] for placement in chosen}
    return {home(strategies, list(placements.values())): strategies}


def home(strategies: list[Strategy], placements: list[Placement]) -> Placement:
    """The placement that suits the first strategy, then the most of them; a personal one first."""
    if not placements:
        raise CommandError("There is no placement to try them in. Add one in the admin.")
    goals = [{s.goal} if s.goal else Spec.of(s).goals - {Goal.POPULAR} for s in strategies]
    return max(
        placements,
        key=lambda placement: (
            [placement.goal in own for own in goals if own][:1],
            sum(placement.goal in own for own in goals),
            placement.goal == Goal.PERSONAL,
        ),
    )


def lines(report: BacktestReport) -> Iterator[str]:
    days, units = report.days, Goal(report.goal).traits.unit
    held = f"the last {days:.3g} days" if days else "a random fifth of undated history"
    yield f"{report.placement}: lists of {report.k}, tested on {held}"
    for group in report.groups[: None if report.enough else 1]:
        size = f"{group.questions:,} questions from {group.units:,} {units}"
        if group.enough:
            yield from ("", f"{group.name}: {size}", *table(report.rows, group.name))
        else:
            needed = f"it takes {report.needed}"
            yield from ("", f"{group.name}: too little history for a figure ({size}; {needed})")
    if any("ratings" in row.figures for row in report.rows):
        yield from ("", "held-back ratings", *table(report.rows, "ratings"))
    if winner := report.winner:
        lead = "clearly ahead" if winner.clear else "but not clearly ahead"
        yield from ("", f"Best by {COLUMNS[report.metric]}: {winner.label}, {lead}.")
    if rules := report.rules:
        change = f"{rules.change:+.1%}{'' if rules.clear else ', which may be chance'}"
        yield f"The rules change that of {rules.label} by {change}."


def table(rows: list[Outcome], group: str) -> Iterator[str]:
    """Each figure with half the width of its 95% interval."""
    figures = {row.label: row.figures[group] for row in rows if group in row.figures}
    names = [name for name in COLUMNS if any(name in own for own in figures.values())]
    cells = [["", *(COLUMNS[name] for name in names)]]
    cells += [[label, *(cell(own.get(name)) for name in names)] for label, own in figures.items()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for label, *others in cells:
        yield "  ".join(["", label.ljust(widths[0]), *map(str.rjust, others, widths[1:])])


def cell(figure: dict[str, float] | None) -> str:
    if not figure:
        return "-"
    margin = f"{(figure['high'] - figure['low']) / 2:.3f}".removeprefix("0")
    return f"{figure['value']:.3f} ±{margin}"
