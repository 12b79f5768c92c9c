"""What a list is for."""

from enum import StrEnum


class Goal(StrEnum):
    """What a good list is, and so what a hybrid learns from and a backtest measures."""

    ALIKE = "alike"
    BOUGHT_TOGETHER = "bought-together"
    VIEWED_TOGETHER = "viewed-together"
    PERSONAL = "personal"
    POPULAR = "popular"
    AUDIENCE = "audience"

    @property
    def about_items(self) -> bool:
        """Whether the question is a product or a cart, and the answer public."""
        return self in (Goal.ALIKE, Goal.BOUGHT_TOGETHER, Goal.VIEWED_TOGETHER)
