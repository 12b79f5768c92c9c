"""The strategies, extractors and placements that a site has straight after `migrate`."""

from typing import Any

from django.utils.translation import gettext_noop

from recframework import db
from recframework.core.goals import Goal
from recframework.hosts import hashing
from recframework.models import Control, Extractor, Placement, Strategy

EXTRACTORS: dict[str, dict[str, Any]] = {
    "attributes": {},
    "text": {},
    "embeddings": {"enabled": False},
}

# A strategy's plugin has the same name unless it says otherwise. Parts come before their hybrid.
STRATEGIES: dict[str, dict[str, Any]] = {
    "content": {"heading": gettext_noop("Similar items")},
    "user-cf": {},
    "similar-orders": {"plugin": "user-cf", "params": {"among": "orders"}},
    "decision-tree": {},
    "bought-together": {"heading": gettext_noop("Others also bought")},
    "viewed-together": {"heading": gettext_noop("Others also viewed")},
    "bought-with-similar": {"heading": gettext_noop("Bought with similar products")},
    "goes-with": {"heading": gettext_noop("Goes well with this")},
    "bought-next": {},
    "two-steps-on": {},
    "buy-again": {"heading": gettext_noop("Buy again")},
    "recently-viewed": {"heading": gettext_noop("Recently viewed")},
    "ease": {},
    "ease-orders": {"plugin": "ease", "params": {"within": "orders"}},
    "price": {},
    "same-season": {},
    "activity": {},
    "broad-interest": {},
    "best-sellers": {"heading": gettext_noop("Best sellers")},
    "trending": {"heading": gettext_noop("Trending")},
    "top-rated": {"heading": gettext_noop("Top rated")},
    "newest": {"heading": gettext_noop("New arrivals")},
    # A weight of 0 leaves a part to learning. Parts in "refining" only reorder.
    "similar": {
        "goal": Goal.ALIKE,
        "heading": gettext_noop("Similar items"),
        "parts": {"content": 1},
        "refining": {
            "price": 0.1,
            "bought-together": 0.1,
            "same-season": 0,
            "trending": 0,
            "newest": 0,
        },
    },
    "also-bought": {
        "goal": Goal.BOUGHT_TOGETHER,
        "heading": gettext_noop("Others also bought"),
        "parts": {
            "bought-together": 1,
            "similar-orders": 0,
            "ease-orders": 0,
            "bought-with-similar": 0,
            "goes-with": 0.5,
            "content": 0,
        },
        "refining": {"price": 0, "trending": 0, "same-season": 0},
    },
    "for-you": {
        "goal": Goal.PERSONAL,
        "heading": gettext_noop("For you"),
        "parts": {
            "content": 0.7,
            "user-cf": 1,
            "decision-tree": 0.15,
            "ease": 0,
            "bought-together": 0.5,
            "viewed-together": 0.5,
            "bought-next": 0,
            "two-steps-on": 0,
            "buy-again": 0.5,
            "trending": 0.1,
        },
        "refining": {"price": 0, "newest": 0, "top-rated": 0},
    },
    "audience": {
        "goal": Goal.AUDIENCE,
        "parts": {"content": 1, "decision-tree": 0.01, "broad-interest": 0},
        "refining": {"activity": 0.05, "price": 0},
    },
}

PLACEMENTS: dict[str, dict[str, Any]] = {
    "similar-items": {
        "goal": Goal.ALIKE,
        "heading": gettext_noop("Similar items"),
        "strategies": ["similar", "trending"],
        "top_up": False,
    },
    "others-also-bought": {
        "goal": Goal.BOUGHT_TOGETHER,
        "heading": gettext_noop("Others also bought"),
        "strategies": ["also-bought", "similar", "best-sellers"],
    },
    "cart": {
        "goal": Goal.BOUGHT_TOGETHER,
        "heading": gettext_noop("Goes well with your cart"),
        "strategies": ["also-bought", "best-sellers"],
        "top_up": False,
    },
    "others-also-viewed": {
        "goal": Goal.VIEWED_TOGETHER,
        "heading": gettext_noop("Others also viewed"),
        "strategies": ["viewed-together", "similar"],
    },
    "for-you": {
        "goal": Goal.PERSONAL,
        "heading": gettext_noop("For you"),
        "strategies": ["for-you", "trending", "newest"],
        "length": 12,
        "diversity": Placement.Diversity.MILD,
        "new_every": 12,
    },
    "trending": {
        "goal": Goal.POPULAR,
        "heading": gettext_noop("Trending"),
        "strategies": ["trending", "best-sellers", "newest"],
    },
    "audience": {"goal": Goal.AUDIENCE, "strategies": ["audience"]},
    "recently-viewed": {
        "goal": Goal.RECENTLY_VIEWED,
        "heading": gettext_noop("Recently viewed"),
        "strategies": ["recently-viewed"],
        "repeats": True,
    },
    "buy-again": {
        "goal": Goal.BUY_AGAIN,
        "heading": gettext_noop("Buy again"),
        "strategies": ["buy-again"],
        "repeats": True,
    },
}


def create_defaults(using: str, **kwargs: Any) -> None:
    """Create each default once, so that no migration undoes what staff edited or deleted."""
    if using != db.alias() or not db.has_tables():  # it may have been migrated backwards
        return
    extractors, strategies = _for_other_plugins()
    with db.atomic():
        seeded = Control.get().seeded
        for model, defaults, create in (
            (Extractor, EXTRACTORS | extractors, _create_extractor),
            (Strategy, STRATEGIES | strategies, _create_strategy),
            (Placement, PLACEMENTS, _create_placement),
        ):
            for name, fields in defaults.items():
                if (mark := f"{model._meta.model_name}:{name}") not in seeded:
                    seeded.append(mark)
                    if not model.objects.filter(name=name).exists():
                        create(name, **fields)
        Control.change(seeded=seeded)
        hashing.store_key()


def _for_other_plugins() -> tuple[dict[str, dict[str, Any]], dict[str, dict[str, Any]]]:
    """An extractor, switched off, or an unused strategy for each installed plugin without one."""
    from recframework.engine import plugins  # here: a process that only serves never loads them
    from recframework.sdk import Combiner

    return (
        {name: {"enabled": False} for name in plugins.extractors() if name not in EXTRACTORS},
        {
            name: {}
            for name, plugin in plugins.recommenders().items()
            if name not in STRATEGIES and not issubclass(plugin, Combiner)
        },
    )


def _create_extractor(name: str, **fields: Any) -> None:
    Extractor.objects.create(name=name, plugin=name, **fields)


def _create_strategy(name: str, parts: Any = (), refining: Any = (), **fields: Any) -> None:
    fields.setdefault("plugin", "hybrid" if parts else name)
    strategy = Strategy.objects.create(name=name, **fields)
    for position, (part, weight) in enumerate((dict(parts) | dict(refining)).items()):
        role = {"weight": weight, "refines": part in refining, "position": position}
        strategy.parts.create(strategy=_strategy(part), **role)


def _strategy(name: str) -> Strategy:
    """Made again if staff had deleted it before a later release came to need it."""
    if not Strategy.objects.filter(name=name).exists():
        _create_strategy(name, **STRATEGIES[name])
    return Strategy.objects.get(name=name)


def _create_placement(name: str, strategies: list[str], **fields: Any) -> None:
    first, *fallbacks = map(_strategy, strategies)
    placement = Placement.objects.create(name=name, strategy=first, **fields)
    for position, strategy in enumerate(fallbacks):
        placement.fallbacks.create(strategy=strategy, position=position)
