"""Plugins that each break one rule on purpose."""

from itertools import count

import numpy as np
import scipy.sparse as sp

from recframework import sdk

TICKS = count(1)


class Sound(sdk.Recommender):
    name = "sound"

    def score(self, data, state, ask):
        return 1.0 + ask.candidates


class Nameless(Sound):
    name = "Not A Name"


class FromTheFuture(Sound):
    name = "from-the-future"
    sdk_version = sdk.VERSION + 1


class Scoreless(sdk.Recommender):
    name = "scoreless"


class NeedsAParameter(Sound):
    class Params(sdk.Params):
        size: int


class DefaultOutOfRange(Sound):
    class Params(sdk.Params):
        size: int = sdk.Field(0, gt=0)


class Pickler(Sound):
    name = "pickler"

    def fit(self, data):
        return {"model": object()}


class Raises(Sound):
    name = "raises"

    def fit(self, data):
        raise RuntimeError("the kettle is broken")


class NotANumber(Sound):
    name = "not-a-number"

    def score(self, data, state, ask):
        return np.full((len(ask), len(ask.candidates)), np.nan)


class WrongShape(Sound):
    name = "wrong-shape"

    def score(self, data, state, ask):
        return np.ones((len(ask), len(ask.candidates) + 1))


class Yields(Sound):
    name = "yields"

    def score(self, data, state, ask):
        yield 1


class Duplicates(Sound):
    name = "duplicates"

    def score(self, data, state, ask):
        return sp.coo_array(([1.0, 2.0], ([0, 0], [0, 0])), (len(ask), len(ask.candidates)))


class UnknownIds(Sound):
    name = "unknown-ids"

    def score(self, data, state, ask):
        scores = sdk.sparse(1, [0], [0], (len(ask), len(ask.candidates)))
        scores.indices[0] = 10**6
        return scores


class KeepsStateOnSelf(Sound):
    def fit(self, data):
        self.ones = np.ones(len(data.items))
        return {}

    def score(self, data, state, ask):
        return self.ones[ask.candidates]


class ChangesTheData(Sound):
    def fit(self, data):
        data.items.numbers["price"] *= 2
        return {}


class ChangesTheHistory(Sound):
    def score(self, data, state, ask):
        ask.history.liked.data *= 2
        return super().score(data, state, ask)


class Unsteady(Sound):
    def fit(self, data):
        return {"tick": np.array([next(TICKS)])}

    def score(self, data, state, ask):
        return state["tick"] + ask.candidates


class NeedsEvents(Sound):
    def fit(self, data):
        return {"oldest": np.array([data.events.age.max()])}


class ScalesByTheBlock(Sound):
    def score(self, data, state, ask):
        return super().score(data, state, ask) / len(ask)


class ScalesByTheCandidates(Sound):
    def score(self, data, state, ask):
        return ask.candidates / ask.candidates.max(initial=1)


class RemembersPeople(Sound):
    def fit(self, data):
        return {"profiles": data.people.liked}


class NeedsALike(Sound):
    goals = {sdk.Goal.PERSONAL}

    def score(self, data, state, ask):
        if len(ask) > 1 and not ask.history.touched.sum(axis=1).all():
            raise ZeroDivisionError("an empty history")
        return super().score(data, state, ask)


class ClaimsNewItems(Sound):
    new_items = True

    def fit(self, data):
        return {"ones": np.ones(len(data.items))}

    def score(self, data, state, ask):
        return state["ones"][ask.candidates]


class ClaimsToBePopular(Sound):
    goals = {sdk.Goal.POPULAR}

    def score(self, data, state, ask):
        return ask.history.touched[:, ask.candidates]


class MisreadsShortlists(Sound):
    shortlist = True

    def score(self, data, state, ask):
        return super().score(data, state, ask) if ask.shortlist is None else ask.shortlist


class NamesNoItem(Sound):
    def explain(self, data, state, ask, rows, items):
        return [sdk.Reason("Like {item}", 10**6)] * len(rows)


class TellsSecrets(Sound):
    def explain(self, data, state, ask, rows, items):
        suppliers = data.items.categories["supplier"]
        return [sdk.Reason("From {words}", words=tuple(suppliers[item])) for item in items]


class Length(sdk.Extractor):
    name = "length"

    def transform(self, items, state):
        return np.array([[1, len(title)] for title in items.titles]).reshape(-1, 2)

    def features(self, state):
        return [sdk.Feature("", ""), sdk.Feature("", "length")]


class TooFewFeatures(Length):
    def features(self, state):
        return []


class OnlyFittedItems(Length):
    def fit(self, items, previous):
        return {"table": super().transform(items, {})}

    def transform(self, items, state):
        return state["table"]


class TrustsThePast(Length):
    def fit(self, items, previous):
        return previous or {"first": np.array([len("".join(items.titles[:1]))])}

    def transform(self, items, state):
        return super().transform(items, state) + state["first"]


class InventsSignals(sdk.Combiner):
    name = "invents-signals"

    def fixed(self, weights):
        return sdk.Blend([("unheard-of", [1, 0, 0])])
