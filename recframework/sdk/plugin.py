"""The classes that a plugin subclasses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from recframework.core.blend import Blend
from recframework.core.goals import Goal
from recframework.core.reasons import gettext_noop
from recframework.sdk.dataset import Ask, Dataset
from recframework.sdk.history import History
from recframework.sdk.items import Feature, Items
from recframework.sdk.matrices import Scores

VERSION = 1

State: TypeAlias = dict[str, Any]
# For a parameter that names a numeric attribute. Staff cannot then save one that no product has.
NumberName: TypeAlias = Annotated[str, Field(json_schema_extra={"names": "number"})]


class Params(BaseModel):
    """Typed parameters, each with a default. They become the form in the admin."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Reason(NamedTuple):
    """Why a result is there. In `text`, `{item}` becomes the title of item number `item` and
    `{words}` becomes `words`. If that item is hidden, the recommender's `reason` is shown.
    A wording that was declared with `claim` is shown only where it is true."""

    text: str
    item: int = -1
    words: tuple[str, ...] = ()


@dataclass(frozen=True)
class Node:
    """A label with figures and children, which the admin draws as a tree.

    `branch` is the answer that leads from the parent to this node.
    """

    label: str
    figures: dict[str, float] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)
    branch: str = ""


class Plugin:
    """What recommenders and extractors share. The first line of the docstring is shown to staff.

    Attributes:
        name: Unique among installed plugins: lower-case words joined by hyphens.
        sdk_version: The `sdk.VERSION` that it was written for.
        Params: Its parameters; an instance has their values as `self.params`.
    """

    name: ClassVar[str]
    sdk_version: ClassVar[int] = 1
    Params: ClassVar[Any] = Params

    def __init__(self, **params: Any) -> None:
        self.params = self.Params(**params)


class Recommender(Plugin):
    """Scores items for histories.

    Attributes:
        reason: What shoppers read when `explain` has nothing more exact to say.
        goals: What it is good for. `{Goal.POPULAR}` alone says that the answer is the same
            for everyone, so it is worked out once.
        behavioural: It learns from other people's behaviour, so the two-shopper rule applies.
        indirect: Its results come through items other than the one asked about, and it has
            applied the two-shopper rule to those itself, with `data.shared`.
        learns_from: The kinds of event in which two shoppers must share a pair. If empty,
            those of the goal: orders for "bought together", any for a personal list.
        new_items: It can score an item that was added since `fit`.
        refits: Its `fit` is quick, so each refresh fits it again. Otherwise only full builds do.
        owned_only: It scores only what a person has bought, so a hybrid runs it only for
            placements that allow repeats.
        shortlist: It is slow or proposes nothing, so a hybrid asks it only about the candidates
            that others proposed.
        variants: Named sets of other parameter values, which a learning hybrid also weighs.
        baselines: Named sets of parameter values that take part in every backtest: of audiences
            if that is one of its goals, and else of lists. A subclass does not inherit them.
    """

    reason: ClassVar[str] = gettext_noop("Recommended for you")
    goals: ClassVar[set[Goal]] = {
        goal for goal in Goal if not (goal.is_constant or goal.traits.own)
    }
    behavioural: ClassVar[bool] = False
    indirect: ClassVar[bool] = False
    learns_from: tuple[str, ...] = ()
    new_items: ClassVar[bool] = False
    refits: ClassVar[bool] = False
    owned_only: ClassVar[bool] = False
    shortlist: ClassVar[bool] = False
    variants: ClassVar[dict[str, dict[str, Any]]] = {}
    baselines: ClassVar[dict[str, dict[str, Any]]] = {}

    @property
    def predicts_ratings(self) -> bool:
        """Whether its scores are stars, so that a backtest can report their error."""
        return False

    def fit(self, data: Dataset) -> State:
        """Learn from the data. Return named NumPy arrays and sparse matrices, none by person."""
        return {}

    def score(self, data: Dataset, state: State, ask: Ask) -> Scores:
        """Questions by candidates, dense or sparse, or one row for all. Higher is better, 0 is
        no opinion, and only a positive score is recommended."""
        raise NotImplementedError(f"{type(self).__name__} needs a score method")

    def explain(
        self, data: Dataset, state: State, ask: Ask, rows: np.ndarray, items: np.ndarray
    ) -> Sequence[Reason]:
        """A reason for each kept result: item number `items[k]` for question `rows[k]`."""
        return [Reason(self.reason)] * len(rows)

    def describe(self, data: Dataset, state: State, history: History) -> Node | None:
        """What it makes of one history, for staff to look at."""
        return None


class ItemToItem(Recommender):
    """A recommender whose `fit` returns `{"links": matrix}`, items by items: how strongly each
    item speaks for each other. A history sums its items' links; a reason names the strongest.

    Attributes:
        because: The reason, with `{item}` for the item that it names.
    """

    because: str = gettext_noop("Goes with {item}")

    def score(self, data: Dataset, state: State, ask: Ask) -> Scores:
        return ask.product(ask.history.weights, state["links"], dense=True)

    def explain(
        self, data: Dataset, state: State, ask: Ask, rows: np.ndarray, items: np.ndarray
    ) -> Sequence[Reason]:
        anchors = ask.strongest(rows, items, state["links"]).tolist()
        reasons = {a: Reason(self.because if a >= 0 else self.reason, a) for a in set(anchors)}
        return [reasons[anchor] for anchor in anchors]


@dataclass(frozen=True)
class Examples:
    """Held-back questions for a `Combiner` to learn from.

    Attributes:
        signals: A name for each signal.
        shares: Signals by questions by candidates: each score as a share of its question's best.
        stands_for: Questions by candidates. Unlikely candidates are sampled, and each stands for
            this many; 0 where a short row was padded.
        wanted: Questions by candidates; positive for what really came next.
        depth: About how far down such a list anyone looks.
    """

    signals: list[str]
    shares: np.ndarray
    stands_for: np.ndarray
    wanted: np.ndarray
    depth: int = 50


class Combiner(Recommender):
    """A recommender made of other strategies. The engine asks them and applies the `Blend`."""

    @property
    def learns(self) -> bool:
        """Whether the engine should hold history back and call `learn`."""
        return False

    def fixed(self, weights: dict[str, float]) -> Blend:
        """The blend for the weights that staff gave its parts."""
        raise NotImplementedError(f"{type(self).__name__} needs a fixed method")

    def learn(self, examples: Examples) -> Blend:
        """The blend that ranks the examples best. A signal that it leaves out is not run."""
        raise NotImplementedError(f"{type(self).__name__} needs a learn method")


class Extractor(Plugin):
    """Turns items into features. The enabled extractors together make `items.vectors`."""

    def fit(self, items: Items, previous: State) -> State:
        """Choose the features. `previous` is the last build's state, to save costly work."""
        return {}

    def transform(self, items: Items, state: State) -> Scores:
        """Items by features, dense or sparse. It also gets items that `fit` never saw."""
        raise NotImplementedError(f"{type(self).__name__} needs a transform method")

    def features(self, state: State) -> list[Feature]:
        """What each column of `transform` stands for."""
        raise NotImplementedError(f"{type(self).__name__} needs a features method")
