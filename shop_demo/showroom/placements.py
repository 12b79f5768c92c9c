"""What the demo changes in the default placements. Staff could do the same in the admin."""

from recframework.models import Placement, Strategy

# The comparison page. With no fallback, an empty column means that a strategy has no opinion.
COLUMNS = [
    ("content", "Content-based", "Like what they chose before."),
    ("user-cf", "User CF", "What similar shoppers chose."),
    ("decision-tree", "Decision tree", "Rules learned from this shopper alone."),
    ("for-you", "Hybrid", "A blend of these and other signals."),
]


def create_placements() -> None:
    trending = Placement.objects.get(name="trending")
    trending.cap_attribute, trending.cap = "kind", 1  # not four lanterns in December
    trending.save()
    for strategy, heading, _ in COLUMNS:
        Placement.objects.create(
            name=f"compare-{strategy}",
            goal="personal",
            strategy=Strategy.objects.get(name=strategy),
            heading=heading,
        )
