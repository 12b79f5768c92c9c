"""Matrix factorisation by the `implicit` library: how a plugin wraps someone else's model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.sparse as sp

from recframework import sdk


class ALS(sdk.Recommender):
    """Finds the hidden tastes behind everyone's history. Needs django-recframework[als]."""

    name = "als"
    reason = sdk.gettext_noop("Chosen by people with similar tastes")
    goals = {sdk.Goal.PERSONAL, sdk.Goal.BOUGHT_TOGETHER, sdk.Goal.AUDIENCE}
    behavioural = True

    class Params(sdk.Params):
        factors: int = sdk.Field(64, ge=1, le=1024, description="How many tastes to look for")
        regularization: float = sdk.Field(
            30.0, gt=0, description="Higher keeps to broad patterns; lower fits more detail"
        )
        confidence: float = sdk.Field(
            5.0, ge=0, description="How much more a purchase counts than an item left alone"
        )
        iterations: int = sdk.Field(15, ge=1, le=200, description="Passes over the history")

    def fit(self, data: sdk.Dataset) -> sdk.State:
        with self._model() as model:
            if not data.people.weights.nnz:
                return {"factors": np.zeros((len(data.items), self.params.factors), np.float32)}
            model.fit(self._confidences(data.people), show_progress=False)
        return {"factors": model.item_factors}  # people's factors are solved again when asked

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        if not ask.history.weights.nnz:
            return np.zeros(len(ask.candidates))
        with self._model() as model:
            model.item_factors = np.array(state["factors"])  # implicit wants a writable array
            tastes = model.recalculate_user(np.arange(len(ask)), self._confidences(ask.history))
        return tastes @ state["factors"][ask.candidates].T

    def _confidences(self, history: sdk.History) -> sp.csr_matrix:
        """As implicit reads them: the size is the confidence, and a negative one is a dislike."""
        matrix = sp.csr_matrix(history.weights, copy=True)
        matrix.data = np.sign(matrix.data) + np.float32(self.params.confidence) * matrix.data
        return matrix

    @contextmanager
    def _model(self) -> Iterator[Any]:
        try:  # here, so that the plugin loads and is listed without its library
            from implicit.cpu.als import AlternatingLeastSquares
            from threadpoolctl import threadpool_limits
        except ImportError as error:
            raise ImportError('als needs: pip install "django-recframework[als]"') from error
        settings = self.params.model_dump(exclude={"confidence"})
        # One thread: the same answer every time, and safe in a worker that forks.
        with threadpool_limits(1, "blas"):
            yield AlternatingLeastSquares(**settings, num_threads=1, random_state=0)


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [ALS]
