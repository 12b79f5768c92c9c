"""The installed plugins. Each is loaded alone, so that a bad one hurts only itself."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, partial
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

import pluggy
from django.utils.translation import gettext as _
from pydantic import ValidationError

from recframework.conf import setting
from recframework.sdk import Extractor, Recommender, hooks
from recframework.sdk.declarations import InvalidPlugin, vet
from recframework.sdk.plugin import Plugin

logger = logging.getLogger("recframework")

DISTRIBUTION = "django-recframework"
HOOKS: dict[str, type[Plugin]] = {"recommenders": Recommender, "extractors": Extractor}


class LoadStep(StrEnum):
    """How far a plugin got."""

    IMPORT = "import"
    HOOK = "hook"
    DECLARATION = "declaration"
    NAME = "name"


@dataclass(frozen=True)
class Provider:
    """Where plugins come from: an entry point, or a module in the PLUGINS setting."""

    name: str
    load: Callable[[], Any] = field(repr=False, compare=False)
    distribution: str = ""
    version: str = ""

    def __str__(self) -> str:
        origin = f"{self.distribution} {self.version}" if self.distribution else "PLUGINS setting"
        return f"{self.name} ({origin})"


@dataclass(frozen=True)
class Failure:
    source: Provider
    stage: LoadStep
    message: str

    @property
    def name(self) -> str:
        return self.source.name

    def __str__(self) -> str:
        return f"{self.source}: {self.message}"


class Registry:
    """The plugins that these sources offer, by name. The first to take a name keeps it."""

    def __init__(self, sources: list[Provider]) -> None:
        self.plugins: dict[str, type[Plugin]] = {}
        self.sources: dict[str, Provider] = {}
        self.failures: list[Failure] = []
        for source in sources:
            self._load(source)

    def of(self, base: type[Plugin]) -> dict[str, Any]:
        return {name: cls for name, cls in self.plugins.items() if issubclass(cls, base)}

    def _load(self, source: Provider) -> None:
        offered = []
        with self._noting(source, LoadStep.IMPORT):
            module = source.load()
            with self._noting(source, LoadStep.HOOK):
                offered = _offered(module)
        for plugin, base in offered:
            with self._noting(source, LoadStep.DECLARATION):
                vet(plugin, base)
                if self.plugins.setdefault(plugin.name, plugin) is plugin:
                    self.sources.setdefault(plugin.name, source)
                else:
                    taken = f"the name {plugin.name!r} is taken by {self.sources[plugin.name]}"
                    self.failures.append(Failure(source, LoadStep.NAME, taken))

    @contextmanager
    def _noting(self, source: Provider, stage: LoadStep) -> Iterator[None]:
        try:
            yield
        except InvalidPlugin as refusal:
            self.failures.append(Failure(source, stage, str(refusal)))
        except (Exception, SystemExit) as error:
            logger.info("The plugin %s did not load", source, exc_info=True)
            self.failures.append(Failure(source, stage, f"{type(error).__name__}: {error}"))


def recommenders() -> dict[str, type[Recommender]]:
    return registry().of(Recommender)


def extractors() -> dict[str, type[Extractor]]:
    return registry().of(Extractor)


def failures() -> list[Failure]:
    return list(registry().failures)


def why_missing(name: str, kind: str = "plugin") -> str:
    """A message for whoever asked for a plugin that is not there, with any load errors."""
    known = registry().of(HOOKS.get(f"{kind}s", Plugin))
    errors = "".join(f"\nNot loaded: {failure}" for failure in failures())
    return f"No {kind} named {name!r} is installed. There are: {', '.join(sorted(known))}.{errors}"


def refusals(plugin: type[Plugin], params: dict[str, Any]) -> dict[str, str]:
    """Why it refuses these values, in plain words, by parameter; under "" if by none."""
    try:
        plugin(**params)
    except ValidationError as refusal:
        return {str(next(iter(each["loc"]), "")): _plainly(each) for each in refusal.errors()}
    except Exception as error:
        return {"": f"{type(error).__name__}: {error}"}
    return {}


def _plainly(error: Any) -> str:
    if error["type"] == "extra_forbidden":
        return _("There is no such parameter.")
    text = error["msg"].removeprefix("Value error, ")
    return re.sub(r"^Input should(.*?)(, unable to .*)?$", r"It must\1.", text)


def registry() -> Registry:
    modules = setting("PLUGINS") or ()
    listed = modules if isinstance(modules, list | tuple) else [modules]
    return _registry(tuple(map(str, listed)))


@cache
def _registry(modules: tuple[str, ...]) -> Registry:
    packaged = [
        Provider(point.name, point.load, point.dist.name, point.dist.version)
        for point in entry_points(group=hooks.PROJECT)
        if point.dist
    ]
    # Ours first: installing a package must not change what a site's strategies already mean.
    packaged.sort(key=lambda s: (s.distribution != DISTRIBUTION, s.distribution, s.name))
    return Registry(packaged + [Provider(path, partial(import_module, path)) for path in modules])


def _offered(module: Any) -> list[tuple[Any, type[Plugin]]]:
    """What a module's hooks return, each with the class that it should be a subclass of."""
    manager = pluggy.PluginManager(hooks.PROJECT)  # its own: pluggy stops at the first error
    manager.add_hookspecs(hooks)
    manager.register(module)
    used = [hook.name for hook in manager.get_hookcallers(module) or []]
    known = " or ".join(HOOKS)
    if not used:
        raise InvalidPlugin(f"it has no hook; put @sdk.hookimpl on a function named {known}")
    if misspelt := [name for name in used if name not in HOOKS]:
        raise InvalidPlugin(f"there is no hook named {misspelt[0]!r}; it must be {known}")
    offered = []
    for name in used:
        [classes] = getattr(manager.hook, name)() or [None]
        if not isinstance(classes, list | tuple):
            raise InvalidPlugin(
                f"{name}() returned {classes!r:.80}; it must return a list of classes"
            )
        offered += [(plugin, HOOKS[name]) for plugin in classes]
    return offered
