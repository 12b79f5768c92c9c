"""The two hooks. A plugin module implements either or both with `@sdk.hookimpl`."""

import pluggy

from recframework.sdk.plugin import Extractor, Recommender

PROJECT = "recframework"  # also the entry-point group

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def recommenders() -> list[type[Recommender]]:
    """Return the `Recommender` classes that this plugin offers."""
    return []


@hookspec
def extractors() -> list[type[Extractor]]:
    """Return the `Extractor` classes that this plugin offers."""
    return []
