"""What a plugin class must declare. The loader and the test kit hold it to the same rules."""

import re
from typing import Any

from pydantic import PydanticUserError, ValidationError

from recframework.core.goals import Goal
from recframework.sdk.plugin import VERSION, Combiner, Extractor, Params, Plugin, Recommender

NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
MAX_NAME_LENGTH = 60


class InvalidPlugin(ValueError):
    """A plugin cannot be used as it is written. The message says what to change."""


def vet(plugin: Any, base: type[Plugin]) -> None:
    """Raise `Refused` unless `plugin` is a subclass of `base` that the engine can run."""
    if not (isinstance(plugin, type) and issubclass(plugin, base)):
        raise InvalidPlugin(
            f"{plugin!r:.80} is not a subclass of sdk.{base.__name__}; give the class"
        )
    if fault := _fault(plugin):
        raise InvalidPlugin(f"{plugin.__name__} {fault}")


def is_name(name: object) -> bool:
    return isinstance(name, str) and len(name) <= MAX_NAME_LENGTH and bool(NAME.fullmatch(name))


def _fault(plugin: type[Plugin]) -> str | None:
    if plugin.sdk_version != VERSION:
        return f"was written for SDK version {plugin.sdk_version!r}; this is version {VERSION}"
    if not is_name(getattr(plugin, "name", None)):
        return f'needs a name of up to {MAX_NAME_LENGTH} characters, like name = "usual-price"'
    if not (isinstance(plugin.Params, type) and issubclass(plugin.Params, Params)):
        return "has a Params class that is not a subclass of sdk.Params"
    if required := [name for name, f in plugin.Params.model_fields.items() if f.is_required()]:
        return f"needs a default for the parameter {required[0]!r}"
    try:
        plugin.Params.model_json_schema()
    except PydanticUserError:
        return "has a parameter that JSON cannot hold; use numbers, strings, booleans and choices"
    for base, methods in (
        (Combiner, ["fixed"]),
        (Recommender, ["score"]),
        (Extractor, ["transform", "features"]),
    ):
        if issubclass(plugin, base):
            if missing := [m for m in methods if getattr(plugin, m) is getattr(base, m)]:
                return f"needs a {missing[0]} method"
            break
    return _recommender_fault(plugin) if issubclass(plugin, Recommender) else None


def _recommender_fault(plugin: type[Recommender]) -> str | None:
    if not (isinstance(plugin.goals, set | frozenset) and plugin.goals <= set(Goal)):
        return "needs goals to be a set of sdk.Goal, like {sdk.Goal.PERSONAL}"
    if not (isinstance(plugin.reason, str) and plugin.reason.strip()):
        return "needs a reason: the sentence that shoppers read"
    for name, params in plugin.variants.items():
        try:
            plugin.Params(**params)
        except ValidationError as error:
            first = error.errors()[0]
            return f"has a variant {name!r} that its Params refuse: {first['loc']} {first['msg']}"
    return None
