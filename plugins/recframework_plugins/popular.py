"""Lists that are the same for everyone: baselines and fallbacks. Each person counts once."""

import numpy as np

from recframework import sdk

POPULAR = sdk.gettext_noop("Popular in this shop")


class Popular(sdk.Recommender):
    """A recommender whose `fit` gives each item one score."""

    goals = {sdk.Goal.POPULAR}
    refits = True

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        return state["scores"][ask.candidates]


class BestSellers(Popular):
    """The products that the most people have bought."""

    name = "best-sellers"
    reason = sdk.gettext_noop("A best seller")
    baselines = {"best-sellers": {}}

    def fit(self, data: sdk.Dataset) -> sdk.State:
        people = data.people
        return {"scores": people.where(people.events.of("purchase", "rating")).touched.sum(axis=0)}


class Trending(Popular):
    """The products that the most people chose lately."""

    name = "trending"
    reason = sdk.gettext_noop("Trending now")
    baselines = {"trending": {}}
    # A hybrid that sets one of these against another sees what is rising.
    variants = {
        "months": {"half_life": 90},
        **{f"newcomers in {d} days": {"half_life": d, "newcomers": True} for d in (2, 7, 30, 120)},
    }

    class Params(sdk.Params):
        half_life: float = sdk.Field(
            14, gt=0, description="Days after which interest counts half as much"
        )
        newcomers: bool = sdk.Field(
            False, description="Count when each person first chose it, not when they last did"
        )
        doubt: float = sdk.Field(
            10, ge=0, description="A product that this many people ever chose counts by half"
        )

    def fit(self, data: sdk.Dataset) -> sdk.State:
        events = data.people.events
        liked = data.people.firsts() if self.params.newcomers else data.people
        # One product among hundreds in an order was hardly chosen.
        sizes = np.bincount(events.basket)[liked.events.basket] if data.dated else 1
        counted = liked.aged(self.params.half_life).weighed(sizes**-0.3)
        lately, shoppers = counted.liked.sum(axis=0), np.diff(liked.liked.tocsc().indptr)
        # A handful of people in one week are as likely chance as a trend.
        return {"scores": lately * shoppers / (shoppers + self.params.doubt).clip(1)}

    def explain(
        self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask, rows: np.ndarray, items: np.ndarray
    ) -> list[sdk.Reason]:
        return [sdk.Reason(self.reason if data.dated else POPULAR)] * len(rows)


class TopRated(Popular):
    """The best average stars, with little trust in a few votes."""

    name = "top-rated"
    reason = sdk.gettext_noop("Highly rated")

    class Params(sdk.Params):
        prior_votes: float = sdk.Field(
            10, ge=0, description="Average votes that every product starts with"
        )

    @property
    def predicts_ratings(self) -> bool:
        return True

    def fit(self, data: sdk.Dataset) -> sdk.State:
        stars, prior = data.people.ratings, self.params.prior_votes
        votes = np.bincount(stars.indices, minlength=len(data.items))
        usual = stars.data.mean() if stars.nnz else 0
        average = (stars.sum(axis=0) + prior * usual) / np.maximum(votes + prior, 1)
        return {"scores": average * (votes > 0)}


class Newest(Popular):
    """The products that were listed last; where that is unknown, those first sold last."""

    name = "newest"
    reason = sdk.gettext_noop("New in the shop")
    new_items = True

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        return 1 / (1 + data.ages[ask.candidates] / 14)


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [BestSellers, Trending, TopRated, Newest]
