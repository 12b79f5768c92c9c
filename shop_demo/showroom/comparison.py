"""The placements of the comparison page. Staff could make the same ones in the admin."""

from recframework.models import Placement, Strategy

# Each shows one strategy with no fallback, so an empty column means that it has no opinion.
COLUMNS = [
    ("content", "Content-based", "Products like those in this shopper’s history."),
    ("user-cf", "User CF", "What shoppers with a similar history chose."),
    ("decision-tree", "Decision tree", "Rules learned from this shopper alone."),
    ("for-you", "Hybrid", "A blend of these and other signals."),
]


def create_placements() -> None:
    for strategy, heading, _ in COLUMNS:
        Placement.objects.create(
            name=f"compare-{strategy}",
            goal="personal",
            strategy=Strategy.objects.get(name=strategy),
            heading=heading,
        )
