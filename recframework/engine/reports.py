"""What runs report. `recs_evaluate --json` prints a backtest's as it is stored."""

from dataclasses import dataclass, field
from typing import Any

from recframework.core.records import Record

Change = tuple[str, str, Any]  # a strategy's name, one of its parameters, and a value
Figures = dict[str, dict[str, float]]  # by metric: its `value`, `low` and `high`


@dataclass
class BuildReport(Record):
    items: int | None = None
    people: int | None = None
    events: int | None = None
    synced: dict[str, Any] = field(default_factory=dict)
    features: list[dict[str, Any]] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # strategies, with their errors
    failed_extractors: dict[str, str] = field(default_factory=dict)


@dataclass
class Entrant:
    label: str  # "ease", or "ease ridge=5" for a variation
    strategy: int | None  # None for a baseline that is no strategy on this site
    changes: list[Change]  # that make this variation
    baseline: bool  # one that is always there
    ruled: bool = True  # false for the first strategy again, without the placement's rules


@dataclass
class Outcome(Entrant):
    """`figures` has the groups with enough questions. The metrics are ndcg, recall, precision,
    hit_rate, coverage, overlap, own (the share of places that it filled itself) and, where defined,
    diversity and novelty. A predictor of stars also has the group "ratings"."""

    error: str = ""
    figures: dict[str, Figures] = field(default_factory=dict)


@dataclass
class Winner(Entrant):
    clear: bool = False  # whether it leads all others by more than chance


@dataclass
class Group:
    name: str
    questions: int
    units: int  # different people, orders or products
    enough: bool


@dataclass
class EffectOfRules:
    label: str
    change: float  # as a share of the deciding metric
    clear: bool


@dataclass
class BacktestReport(Record):
    placement: str = ""
    goal: str = ""
    k: int = 0
    alone: bool = False
    days: float = 0  # held back; 0 if history has no dates and was split at random
    metric: str = ""  # that decides
    enough: bool = False  # if not, there are no rows and no winner
    needed: int = 0  # units, for a group to have enough
    groups: list[Group] = field(default_factory=list)  # the first is "overall"
    rows: list[Outcome] = field(default_factory=list)  # best first, failures last
    # The first row, except that the goal "alike" is won only by a strategy that has that goal.
    winner: Winner | None = None
    rules: EffectOfRules | None = None
