"""What people rebuy."""

import numpy as np

from recframework import sdk


class BuyAgain(sdk.Recommender):
    """What a person bought before, if people come back for it. Its placement must allow repeats."""

    name = "buy-again"
    reason = sdk.gettext_noop("Buy it again")
    goals = {sdk.Goal.PERSONAL}

    class Params(sdk.Params):
        half_life: float = sdk.Field(
            180, gt=0, description="Days after which a purchase counts half as much"
        )

    def fit(self, data: sdk.Dataset) -> sdk.State:
        times = _occasions(data.people, np.inf)
        buyers, rebuyers = (times > 0).sum(axis=0), (times > 1).sum(axis=0)
        return {"rate": rebuyers / (buyers + 5)}  # one loyal buyer proves little

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        times = _occasions(ask.history, self.params.half_life).multiply(ask.history.weights > 0)
        return sdk.scaled(times, columns=state["rate"])[:, ask.candidates]


def _occasions(history: sdk.History, half_life: float) -> sdk.Matrix:
    """On how many different days each row bought each item."""
    bought = history.events[history.events.of("purchase")]
    days = np.c_[bought.person, bought.item, bought.age.astype(int)]
    # Events are in order of row and time, so a sort by item brings repeats together.
    days = days[np.argsort(bought.item, kind="stable")]
    row, item, age = days[np.diff(days, axis=0, prepend=-1).any(axis=1)].T
    return sdk.sparse(sdk.fading(age, half_life), row, item, history.shape)


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [BuyAgain]
