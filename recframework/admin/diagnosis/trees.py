"""What plugins make of one person, as trees to draw. Imports the engine."""

from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from recframework import sdk
from recframework.admin.kit.parts import number
from recframework.core.goals import Goal
from recframework.engine import plugins, snapshot_cache
from recframework.engine.plan import Spec, Target
from recframework.engine.scoring.scorer import Leaf, blaming
from recframework.engine.stages import StrategyError
from recframework.hosts.identity import NAMED
from recframework.models import Strategy, Visitor

FIGURES_SHOWN = 4  # in a node; the rest unfold


def trees_of(visitor: Visitor) -> tuple[list[dict[str, Any]], str]:
    """A tree or an error from each strategy that describes people, or else why there is none."""
    describing = [
        name
        for name, plugin in plugins.recommenders().items()
        if plugin.describe is not sdk.Recommender.describe
    ]
    strategies = Strategy.objects.filter(plugin__in=describing)
    if visitor.opted_out or not strategies:
        return [], ""
    if visitor.kind not in NAMED:
        return [], _("Trees are grown only for accounts, customers and imported people.")
    scorers = snapshot_cache.current_scorers() if snapshot_cache.newest_fitted() else None
    if not scorers or not len(rows := np.flatnonzero(scorers.snapshot.visitors == visitor.pk)):
        return [], _("Their tree will be here after the next build.")
    trees: list[dict[str, Any]] = []
    for strategy in strategies:
        try:
            leaf = scorers.scorer(Target(Spec.of(strategy), Goal.PERSONAL))
            if isinstance(leaf, Leaf):
                with blaming(strategy.name):
                    history = leaf.data.people[rows[:1]]
                    if root := leaf.plugin.describe(leaf.data, scorers.state(leaf), history):
                        trees.append({"strategy": strategy, "root": _drawn(root)})
        except StrategyError as error:
            trees.append({"strategy": strategy, "error": str(error)})
    return trees, ""


def _drawn(node: sdk.Node) -> dict[str, Any]:
    figures = [(name, number(float(value), -3)) for name, value in node.figures.items()]
    return {
        "label": node.label,
        "branch": node.branch,
        "figures": figures[:FIGURES_SHOWN],
        "more": figures[FIGURES_SHOWN:],
        "children": list(map(_drawn, node.children)),
    }
