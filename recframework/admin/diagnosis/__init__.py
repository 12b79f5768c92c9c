"""What the pages find out about products, rules, lists and people."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recframework.admin.diagnosis.idle import Idle
    from recframework.models import Rule


def idle_rules(*args: Any) -> "dict[Rule, Idle]":
    from recframework.admin.diagnosis import idle  # it needs NumPy, which start-up does without

    return idle.idle_rules(*args)
