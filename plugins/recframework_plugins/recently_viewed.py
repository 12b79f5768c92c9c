"""What a person looked at. Pages read it straight from their history, with no build."""

import numpy as np

from recframework import sdk


class RecentlyViewed(sdk.Recommender):
    """The products that a person viewed, the latest first."""

    name = "recently-viewed"
    reason = sdk.gettext_noop("You viewed this")
    goals = {sdk.Goal.RECENTLY_VIEWED}
    new_items = True

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        views = ask.history.where(ask.history.events.of("view"))
        events, scores = views.events, np.zeros(ask.history.shape, np.float32)
        scores[events.person, events.item] = 1 / (1 + views.steps)  # the latest comes last
        return scores[:, ask.candidates]
