"""Recommendations for Django sites. Use it as `import recframework as recs`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recframework.engine.audience import audience as audience
    from recframework.hosts.catalog import Catalog as Catalog
    from recframework.hosts.people import People as People
    from recframework.hosts.registry import register as register
    from recframework.hosts.source import Source as Source
    from recframework.ingest.privacy import export_person as export_person
    from recframework.ingest.privacy import forget as forget
    from recframework.ingest.privacy import opt_in as opt_in
    from recframework.ingest.privacy import opt_out as opt_out
    from recframework.ingest.tracking import atrack as atrack
    from recframework.ingest.tracking import track as track
    from recframework.serving.arguments import UnknownPlacement as UnknownPlacement
    from recframework.serving.interests import interests as interests
    from recframework.serving.recommend import arecommend as arecommend
    from recframework.serving.recommend import recommend as recommend
    from recframework.serving.sorting import arank as arank
    from recframework.serving.sorting import rank as rank
    from recframework.widgets.mailing import recommend_many as recommend_many

# Loaded on first use: plugins import this package without Django, and pages without SciPy.
_HOMES = {
    "Catalog": "hosts.catalog",
    "People": "hosts.people",
    "Source": "hosts.source",
    "UnknownPlacement": "serving.arguments",
    "arank": "serving.sorting",
    "arecommend": "serving.recommend",
    "atrack": "ingest.tracking",
    "audience": "engine.audience",
    "export_person": "ingest.privacy",
    "forget": "ingest.privacy",
    "interests": "serving.interests",
    "opt_in": "ingest.privacy",
    "opt_out": "ingest.privacy",
    "rank": "serving.sorting",
    "recommend": "serving.recommend",
    "recommend_many": "widgets.mailing",
    "register": "hosts.registry",
    "track": "ingest.tracking",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]
