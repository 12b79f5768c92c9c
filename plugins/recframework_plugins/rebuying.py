"""Each person's purchases of each product, as the figures that say whether it is due again."""

from dataclasses import dataclass

import numpy as np

from recframework import sdk

HALF_LIVES = (5, 20, 60, 240)  # days
USUAL_GAP = 30  # days between two purchases, in a shop that has seen none repeated


@dataclass(frozen=True)
class Owned:
    """One entry for each row of a history and product that it bought, as of some day."""

    row: np.ndarray
    item: np.ndarray
    times: np.ndarray  # on how many days
    since: np.ndarray  # days since the last of those
    span: np.ndarray  # and from the first to the last
    faded: np.ndarray  # `times` under each half-life
    visits_since_first: np.ndarray  # days on which the person bought anything
    visits_since_last: np.ndarray
    visits: np.ndarray
    idle: np.ndarray  # days since the last of those

    @classmethod
    def of(cls, events: sdk.Events, cut: float = 0) -> "Owned":
        """From purchases in order of row and time, as of `cut` days ago."""
        events = events[events.age >= cut]
        row, day = events.person, (events.age - cut).astype(np.int64)
        visit = np.cumsum(_starts(row, day))
        earliest, latest = row.searchsorted(row), row.searchsorted(row, "right") - 1
        order = np.lexsort((events.item, row))
        is_first = _starts(row, events.item[order])
        is_new_day, pair = is_first | _starts(day[order]), np.cumsum(is_first) - 1
        first, last = order[is_first], order[np.roll(is_first, -1)]
        fades = (is_new_day * sdk.fading(day[order], days) for days in HALF_LIVES)
        return cls(
            row=row[first],
            item=events.item[first],
            times=np.bincount(pair, is_new_day),
            since=day[last],
            span=day[first] - day[last],
            faded=np.array([np.bincount(pair, fade) for fade in fades]),
            visits_since_first=(visit[latest] - visit)[first],
            visits_since_last=(visit[latest] - visit)[last],
            visits=(visit[latest] - visit[earliest])[first],
            idle=day[latest][first],
        )

    @property
    def usual_gap(self) -> float:
        gaps = (self.times - 1).sum()
        return float(self.span.sum() / gaps) if gaps else USUAL_GAP

    def habits(self, width: int) -> np.ndarray:
        """For each product: the share of buyers who came back; their gap; the share of their
        later visits that had it; and its share of sales under each half-life."""

        def total(weights: np.ndarray | None) -> np.ndarray:
            return np.bincount(self.item, weights, width)

        gaps = total(self.times - 1)
        return np.array(
            [
                total(self.times > 1) / (total(None) + 5),  # one loyal buyer proves little
                (total(self.span) + self.usual_gap) / (gaps + 1),
                (gaps + 1) / (total(self.visits_since_first) + 30),
                *(total(faded) / max(faded.sum(), 1) for faded in self.faded),
            ],
            np.float32,
        )

    def gap(self, habits: np.ndarray) -> np.ndarray:
        """Days between this person's purchases of it. The product's own counts as one more gap."""
        return (self.span + habits[1, self.item]) / self.times

    def features(self, habits: np.ndarray) -> np.ndarray:
        rate, _, share_of_visits, *sales = habits[:, self.item]
        faded, trend = np.log(self.faded + 0.05), np.log(np.array(sales) + 1e-5)
        since, skipped = np.log1p(self.since), np.log1p(self.visits_since_last)
        due = since - np.log1p(self.gap(habits))
        main = np.array([faded[2], trend[0], trend[1], skipped, since])
        columns = [
            *faded,
            *trend,
            *np.log([self.times, rate + 0.01, share_of_visits]),
            np.log(self.times / (self.visits_since_first + 2)),
            *(since, skipped, skipped == 0, due, np.abs(due)),
            # What counts differs between regulars and the rest.
            *main * np.log1p(self.visits),
            *main * np.log1p(self.idle),
            *main**2,
            faded[2] * trend[1],
        ]
        return np.array(columns, np.float32).T


def _starts(*columns: np.ndarray) -> np.ndarray:
    """Where any of these differs from the entry before."""
    return np.any([np.diff(column, prepend=-1) != 0 for column in columns], axis=0)
