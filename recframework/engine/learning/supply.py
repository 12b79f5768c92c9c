"""The examples of one situation. A pilot tries every signal, and the rest only the promising."""

from collections.abc import Callable, Iterator

from recframework.core.blend import Blend
from recframework.core.goals import Situation
from recframework.core.signals import PROFILE
from recframework.engine.learning.cases import cases
from recframework.engine.learning.examples import Batch, of_audiences, replayed
from recframework.engine.learning.holdout import HistorySplit
from recframework.engine.scoring.blending import Signal
from recframework.engine.scoring.recipes import Recipe
from recframework.sdk import Examples

FEWEST_QUESTIONS = 150  # with fewer, weights set by hand are safer
PILOT = 2000
EXAMPLES = 4000  # in all; half as many where there are fewer signals to weigh
ASKED_FOR_EACH = 3  # questions at most, since many have no right answer among their candidates
AUDIENCE_ITEMS = 200  # for each cut
EARLIER_CUT = 0.6  # what the examples of each earlier cut count for


class Supply:
    """`cut` gives the history that is held back at each step, and the recipe over its past."""

    def __init__(
        self,
        cut: Callable[[int], tuple[HistorySplit, Recipe]],
        recipe: Recipe,
        situation: Situation,
        names: dict[str, Signal],
    ) -> None:
        self.cut, self.recipe, self.situation, self.names = cut, recipe, situation, names
        self.blends, self.questions = dict(recipe.blends), 0
        self.most = EXAMPLES // (2 if situation in recipe.goal.traits.mixed else 1)
        self._try(names)
        self._batches, self.pilot = self._replay(), list[Batch]()
        while self.questions < PILOT and (batch := next(self._batches, None)):
            self.pilot.append(batch)

    def rest(self, promising: set[str]) -> Examples:
        """All the examples. If there are more than the pilot's, with only these signals."""
        if self.questions < PILOT or self.most - self.questions < FEWEST_QUESTIONS:
            return Batch.joined(self.pilot).examples
        self._try({name: signal for name, signal in self.names.items() if name in promising})
        kept = self.blends[self.situation].signals
        batches = (batch.only(kept) for some in (self.pilot, self._batches) for batch in some)
        return Batch.joined(list(batches)).examples

    def _try(self, names: dict[str, Signal]) -> None:
        trial = self.recipe.even(names)
        if self.situation == Situation.CATEGORY:
            trial = Blend([*trial.weights, (PROFILE, [0, 1, 0])])
        self.blends[self.situation] = trial

    def _replay(self) -> Iterator[Batch]:
        """While there is room for examples, earlier cuts add theirs."""
        situation, target, goal = self.situation, self.recipe.target, self.recipe.goal
        for step in range(goal.traits.cuts):
            (holdout, recipe), room = self.cut(step), self.most - self.questions
            if not len(holdout.past.data.events):
                return
            limit = ASKED_FOR_EACH * room if goal.is_served else AUDIENCE_ITEMS
            asked = cases(holdout, goal, target.repeats, situation, limit, to_learn=True)
            if not self.questions and (goal.traits.cuts - step) * len(asked) < FEWEST_QUESTIONS / 2:
                continue
            recipe.blends, recipe.on_trial = self.blends, situation
            if goal.is_served:
                batches = (b.weighed(EARLIER_CUT**step) for b in replayed(recipe, asked, room))
            for batch in batches if goal.is_served else of_audiences(recipe, asked):
                self.questions += len(batch)
                yield batch
            # Another cut means fitting everything again.
            is_full = len(asked) >= limit or self.most - self.questions < FEWEST_QUESTIONS
            if goal.is_served and is_full:
                return
