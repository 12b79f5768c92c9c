"""What may be concluded from an experiment, however often it is read. No database here.

docs/experiments.md explains each method, and cites it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special, stats

ALPHA = 0.05  # the chance of ever naming a winner where there is none
TIGHTEST_AT = 500  # orders, at which the intervals are narrowest against their standard error
FEWEST_BUYERS = 10  # that the smallest arm should expect, for means to be about normal
CAPPED_SHARE, CAPPED_AT_LEAST = 0.01, 2  # of buyers, whose spending is cut to the next one's
MISMATCH = 0.001  # the chance of a false alarm about the arms' sizes
POWER = 0.8


@dataclass(frozen=True)
class Sample:
    """Days count from the start. Where buyers decide, every value is 1."""

    arm: np.ndarray  # for each person
    entered: np.ndarray
    earlier: np.ndarray  # their value before the start
    buyer: np.ndarray  # for each order, its person
    day: np.ndarray
    value: np.ndarray


class Lifts(NamedTuple):
    """Each rival against arm 0, by day: 0.1 is a tenth more. NaN until enough have bought."""

    lift: np.ndarray
    low: np.ndarray
    high: np.ndarray
    growth: np.ndarray  # how many times today's data would settle it, if the lift held

    @property
    def winner(self) -> int | None:
        """The best rival that beats arm 0 on the last day, or arm 0 if it beats them all."""
        if (ahead := self.low[:, -1] > 0).any():
            return 1 + int(np.argmax(np.where(ahead, self.lift[:, -1], -1)))
        return 0 if (self.high[:, -1] < 0).all() else None


def lifts(sample: Sample, arms: int, days: int, by_revenue: bool) -> Lifts:
    people, buyers, orders, mean, variance = _means(sample, arms, days, by_revenue)
    with np.errstate(divide="ignore", invalid="ignore"):
        margin = boundary(orders, arms - 1) ** 2 * variance
        # Fieller's interval for a ratio. It has no upper end while arm 0 could be zero.
        below, product, above = mean[0] ** 2 - margin[0], mean[0] * mean[1:], mean**2 - margin
        root = product + np.sqrt((product**2 - below * above[1:]).clip(0))
        low = np.where(above[1:] > 0, above[1:] / root, 0)
        high = np.where(below > 0, root / below, np.inf)
        growth = (margin[0] + margin[1:]) / (mean[1:] - mean[0]) ** 2
        wanted = FEWEST_BUYERS / (buyers * people.min(axis=0) / people.sum(axis=0))
        ratios = (np.where(wanted <= 1, each, np.nan) for each in (mean[1:] / mean[0], low, high))
        lift, low, high = (ratio - 1 for ratio in ratios)
    return Lifts(lift, low, high, np.where(wanted <= 1, growth, wanted))


def boundary(orders: np.ndarray | float, rivals: int = 1) -> np.ndarray:
    """How many standard errors a difference needs: the normal mixture's confidence sequence."""
    alpha = ALPHA / rivals
    tightest = -special.lambertw(-(alpha**2) / np.e, -1).real - 1
    time = tightest * np.maximum(orders, 1) / TIGHTEST_AT
    return np.sqrt((1 + 1 / time) * np.log((1 + time) / alpha**2))


def is_mismatched(people: np.ndarray, shares: np.ndarray) -> bool:
    """Whether the arms' sizes are further from their shares than chance explains."""
    if not (total := int(people.sum())):
        return False
    otherwise = stats.dirichlet_multinomial.logpmf(people, 100 * shares, total)
    asked = stats.multinomial.logpmf(people, total, shares / shares.sum())
    return bool(otherwise - asked > -np.log(MISMATCH))


def detectable(values: np.ndarray, orders: int, shares: list[float]) -> float | None:
    """The lift that an experiment with buyers like these would most likely show."""
    if (
        len(values) * min(shares) < FEWEST_BUYERS
        or not (values := values.clip(0, cap(values))).any()
    ):
        return None
    # Those who bought nothing are unknown, so they are taken to be many.
    error = np.sqrt((values @ values) * (1 / shares[0] + 1 / min(shares[1:]))) / values.sum()
    return float((boundary(orders, len(shares) - 1) + stats.norm.ppf(POWER)) * error)


def cap(values: np.ndarray) -> float:
    """The most that one person counts for. It is blind to the arms, so it favours none."""
    spent = np.sort(values[values > 0])[::-1]
    above = max(CAPPED_AT_LEAST, int(CAPPED_SHARE * len(spent)))
    return float(spent[min(above, len(spent) - 1)]) if len(spent) else 0


def _means(sample: Sample, arms: int, days: int, by_revenue: bool) -> tuple[np.ndarray, ...]:
    """People by arm and day; buyers and orders by day; and each arm's mean with its variance,
    less what people's earlier spending explains (CUPED)."""
    order = np.lexsort((sample.day, sample.buyer))
    buyer, day, value = sample.buyer[order], sample.day[order], sample.value[order]
    first = np.diff(buyer, prepend=-1) > 0
    most, earlier_most = (
        (cap(np.bincount(buyer, value)), cap(sample.earlier)) if by_revenue else (1, 1)
    )
    running = value.cumsum()
    running -= (running - value)[first][first.cumsum() - 1]
    before, after, x = (running - value).clip(0, most), running.clip(0, most), sample.earlier
    x = x.clip(0, earlier_most)

    def totals(cells: np.ndarray, *columns: np.ndarray | None) -> list[np.ndarray]:
        sums = (np.bincount(cells, each, arms * days) for each in columns)
        return [each.reshape(arms, days).cumsum(axis=1) for each in sums]

    n, sx, sxx = totals(sample.arm * days + sample.entered, None, x, x * x)
    gained = after - before
    orders, buyers, sy, syy, sxy = totals(
        sample.arm[buyer] * days + day, None, first, gained, after**2 - before**2, gained * x[buyer]
    )
    by_arm = np.array([n, sx, sxx, sy, syy, sxy], float)
    together = by_arm.sum(axis=1)
    xx, xy, _ = _spread(together)
    slope = np.divide(xy, xx, out=np.zeros(days), where=xx > 1e-9 * together[2])
    size = n.clip(1)
    mean = sy / size - slope * (sx / size - together[1] / together[0].clip(1))
    own, pooled = (
        yy - 2 * slope * xy + slope**2 * xx for xx, xy, yy in map(_spread, (by_arm, together))
    )
    # An arm with few buyers so far looks steadier than it is.
    variance = np.maximum(np.maximum(own / size, pooled / together[0].clip(1)), 1e-9 * most**2)
    return n, buyers.sum(axis=0), orders.sum(axis=0), mean.clip(0), variance / size


def _spread(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n, sx, sxx, sy, syy, sxy = sums
    n = n.clip(1)
    return sxx - sx * sx / n, sxy - sx * sy / n, syy - sy * sy / n
