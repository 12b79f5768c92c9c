"""An experiment's figures, and what a merchandiser can conclude from them."""

import math
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

import numpy as np
from django.utils import timezone
from django.utils.formats import number_format
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from recframework.experiments import outcomes, statistics
from recframework.experiments.outcomes import Outcomes
from recframework.experiments.statistics import Sample
from recframework.models import Arm, Experiment

WEEKS = (2, 4, 8)  # the lengths for which a forecast is made
LONGEST_WAIT = 365  # days

Interval = tuple[float | None, float | None, float | None]  # a lift and its ends; None is unbounded


@dataclass
class ArmResult:
    name: str
    share: float
    people: int
    buyers: int
    orders: int
    revenue: float
    clicks: int
    history: list[Interval | None]  # against the first arm, by day; None while too few had bought

    @property
    def interval(self) -> Interval | None:
        return self.history[-1] if self.history else None


@dataclass
class ExperimentReport:
    arms: list[ArmResult]
    days: int
    by_revenue: bool
    mismatch: bool  # the arms' sizes are not what was asked
    winner: str | None
    days_needed: int | None  # None: unknown, or not within a year

    @classmethod
    def of(cls, experiment: Experiment) -> "ExperimentReport":
        if final := experiment.final:
            return cls(**final | {"arms": [ArmResult(**arm) for arm in final["arms"]]})
        found, by_revenue = Outcomes(experiment), outcomes.has_amounts()
        arms, sample = list(experiment.arms.all()), found.sample(by_revenue)
        paid, clicks = found.orders["paid"], found.people["clicks"]
        return cls.of_sample(arms, sample, paid, clicks, found.days, by_revenue)

    @classmethod
    def of_sample(
        cls,
        arms: list[Arm],
        sample: Sample,
        paid: np.ndarray,
        clicks: np.ndarray,
        days: int,
        by_revenue: bool,
    ) -> "ExperimentReport":
        """`paid` is for each order, and `clicks` for each person."""
        lifts = statistics.lifts(sample, len(arms), days, by_revenue)
        orders = np.bincount(sample.buyer, minlength=len(sample.arm))
        counts = (None, orders > 0, orders, clicks)
        people, *totals = (np.bincount(sample.arm, c, len(arms)).astype(int) for c in counts)
        revenue = np.bincount(sample.arm[sample.buyer], paid, len(arms)).round(6)
        histories = [[], *(list(map(_interval, *own)) for own in zip(*lifts[:3], strict=True))]
        columns = (each.tolist() for each in (people, *totals[:2], revenue, totals[2]))
        results = [
            ArmResult(arm.name, arm.share, *own)
            for arm, *own in zip(arms, *columns, histories, strict=True)
        ]
        mismatch = statistics.is_mismatched(people, np.array([arm.share for arm in arms]))
        winner = None if mismatch or lifts.winner is None else arms[lifts.winner].name
        growth = lifts.growth[:, -1]
        more = (growth[growth > 1].min(initial=np.inf) - 1) * days
        needed = math.ceil(more) if more <= LONGEST_WAIT and not (winner or mismatch) else None
        return cls(results, days, by_revenue, mismatch, winner, needed)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def conclusion(self, running: bool) -> str:
        today, *rivals = self.arms
        if self.mismatch:
            return _(
                "Do not trust this result: the arms’ sizes are further from their shares than "
                "chance explains. Ask your developer whether one arm loses or repeats people."
            )
        if self.winner:
            shown = [
                arm for arm in rivals if arm.interval and self.winner in (today.name, arm.name)
            ]
            return " ".join([_("“%s” wins.") % self.winner, *map(self._comparison, shown)])
        if not all(arm.interval for arm in rivals):
            said = [_("Too few people have bought to tell.")]
        else:
            said = [_("No winner yet.") if running else _("No arm won.")]
            said += map(self._comparison, rivals)
        return " ".join([*said, self._outlook()] if running else said).strip()

    def _comparison(self, arm: ArmResult) -> str:
        assert arm.interval
        lift, low, high = map(signed, arm.interval)
        facts = {
            "arm": arm.name,
            "today": self.arms[0].name,
            "lift": lift,
            "low": low,
            "high": high,
        }
        facts["measure"] = _("revenue a person") if self.by_revenue else _("the share who buy")
        text = _(
            "With “%(arm)s”, %(measure)s is %(lift)s against “%(today)s” (%(low)s to %(high)s)."
        )
        return text % facts

    def _outlook(self) -> str:
        if days := self.days_needed:
            return (
                ngettext(
                    "If things go on like this, it needs about %s more day.",
                    "If things go on like this, it needs about %s more days.",
                    days,
                )
                % days
            )
        if self.arms[1].interval:
            return _("A difference as small as this would take over a year to show.")
        return ""


def forecast(shares: list[float]) -> dict[int, float | None]:
    """For some numbers of weeks, the lift that could be detected if they sold as the last did."""
    found, by_revenue, before = dict[int, float | None](), outcomes.has_amounts(), -1
    for weeks in WEEKS:
        lately = outcomes.orders(timezone.now() - timedelta(weeks=weeks))
        lately = lately[outcomes.once(lately, lately["seconds"])]
        if len(lately) > before:  # or history does not go back so far
            buyers = np.unique(lately["person"], return_inverse=True)[1]
            spent, before = np.bincount(buyers, lately["paid"]), len(lately)
            found[weeks] = statistics.detectable(spent if by_revenue else spent**0, before, shares)
    return found


def signed(lift: float | None) -> str:
    if lift is None:
        return "+∞"
    return f"{'−' if round(lift, 3) < 0 else '+'}{number_format(round(100 * abs(lift), 1), 1)}%"


def _interval(*figures: float) -> Any:
    if np.isnan(figures).any():
        return None
    return [round(float(each), 6) if np.isfinite(each) else None for each in figures]
