"""Third-party recommenders for tests: list this module in the PLUGINS setting."""

import numpy as np

from recframework import sdk

SETTING = {"PLUGINS": [__name__]}
calls = []  # what each was given: its name, the method and the data


class Dice(sdk.Recommender):
    """Anything at all."""

    name = "dice"

    def fit(self, data):
        calls.append((self.name, "fit", data))
        return {}

    def score(self, data, state, ask):
        calls.append((self.name, "score", data))
        return np.random.default_rng(len(ask)).random((len(ask), len(ask.candidates)))


class Insider(sdk.Recommender):
    """Knows how the planted shop was made."""

    name = "insider"

    def score(self, data, state, ask):
        ranges, _ = data.items.one_hot("range")
        appeal = np.array([1 / (3 + int(key[-2:])) for key in data.items.keys])
        return (ask.history.shares() @ ranges @ ranges.T).toarray()[:, ask.candidates] * appeal[
            ask.candidates
        ]


class Says(sdk.Recommender):
    """The scores that it is told to give."""

    name = "says"

    class Params(sdk.Params):
        scores: str = sdk.Field("", description="Such as 'a=3 b=1'")

    def score(self, data, state, ask):
        given = dict(pair.split("=") for pair in self.params.scores.split())
        return np.array([float(given.get(data.items.keys[i][1:], 0)) for i in ask.candidates])


class Contrary(sdk.Combiner):
    """A hybrid that learns the wrong lesson: it follows its last part."""

    name = "contrary"
    learns = True

    def fixed(self, weights):
        return sdk.Blend([(list(weights)[-1], [1, 0, 0])])

    def learn(self, examples):
        return sdk.Blend([(examples.signals[-1], [1, 0, 0])])


@sdk.hookimpl
def recommenders():
    return [Dice, Insider, Says, Contrary]
