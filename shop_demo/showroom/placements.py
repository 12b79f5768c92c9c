"""What the demo changes in the default placements. Staff could do the same in the admin."""

from typing import Any

from recframework.models import Fallback, Placement, Strategy

ROW = 6  # cards
CHANGES: dict[str, dict[str, Any]] = {
    # Not four lanterns in December.
    "trending": {"after": ["for-you"], "cap_attribute": "kind", "cap": 1},
    "others-also-bought": {"after": ["similar-items"]},
    "others-also-viewed": {"after": ["similar-items", "others-also-bought"]},
}
# The comparison page. With no fallback, an empty column means that a strategy has no opinion.
COLUMNS = [
    ("content", "Content-based", "Like what they chose before."),
    ("user-cf", "User CF", "What similar shoppers chose."),
    ("decision-tree", "Decision tree", "Rules learned from this shopper alone."),
    ("for-you", "Hybrid", "A blend of these and other signals."),
]


def create_placements() -> None:
    Placement.objects.exclude(name="for-you").update(length=ROW)
    for name, changes in CHANGES.items():
        Placement.objects.filter(name=name).update(**changes)
    # The product page has similar items already.
    Fallback.objects.filter(strategy__name="similar").delete()
    for strategy, heading, _ in COLUMNS:
        Placement.objects.create(
            name=f"compare-{strategy}",
            goal="personal",
            strategy=Strategy.objects.get(name=strategy),
            heading=heading,
            length=ROW,
        )
