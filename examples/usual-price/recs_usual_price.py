import numpy as np

from recframework import sdk


class UsualPrice(sdk.Recommender):
    """Products near the price that a person usually pays."""

    name = "usual-price"
    reason = "In your usual price range"

    class Params(sdk.Params):  # becomes the form in the admin
        attribute: str = sdk.Field("price", description="The number to compare")
        tolerance: float = sdk.Field(0.5, gt=0, description="How far to stray")

    def fit(self, data):  # named arrays; here NaN for an item with no price
        return {"level": np.log1p(data.items.number(self.params.attribute).clip(0))}

    def score(self, data, state, ask):  # histories by candidates; 0 is "no opinion"
        level, liked = state["level"], ask.history.liked
        priced = liked @ np.isfinite(level)
        usual = liked @ np.nan_to_num(level) / np.where(priced > 0, priced, np.nan)
        gap = (level[ask.candidates] - usual[:, None]) / self.params.tolerance
        return np.nan_to_num(np.exp(-(gap**2)))


@sdk.hookimpl
def recommenders():
    return [UsualPrice]
