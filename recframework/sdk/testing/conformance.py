"""One check for every plugin. Which rules apply follows from what the plugin declares."""

from copy import deepcopy
from typing import Any

from recframework.sdk.declarations import InvalidPlugin, vet
from recframework.sdk.plugin import Combiner, Extractor, Recommender
from recframework.sdk.testing import rules
from recframework.sdk.testing.shops import Shop, sample_shop


class NonConformant(AssertionError):
    """A plugin broke a rule. The message says what happened and what to change.

    Attributes:
        rule: The name of the rule.
    """

    def __init__(self, plugin: type, rule: str, happened: str, advice: str) -> None:
        name = getattr(plugin, "__name__", repr(plugin))
        super().__init__(f"{name} breaks the rule {rule}: {happened}\n{advice}")
        self.rule = rule


def check(plugin: Any, data: Shop | None = None) -> None:
    """Raise `NonConformant` unless the engine can rely on this recommender or extractor.

    Args:
        plugin: The class, or an instance to check other parameters than the defaults.
        data: A shop that has the attributes it needs; by default `sample_shop()`.
    """
    cls = plugin if isinstance(plugin, type) else type(plugin)
    try:
        vet(cls, Extractor if issubclass(cls, Extractor) else Recommender)
    except InvalidPlugin as refusal:
        raise NonConformant(cls, "declaration", str(refusal), "It would not load.") from None
    plugin = cls() if plugin is cls else plugin
    kind = next(base for base in (Combiner, Recommender, Extractor) if isinstance(plugin, base))
    data = data or sample_shop()
    for rule in rules.RULES[kind]:
        try:
            rule(plugin, deepcopy(data))
        except Exception as error:
            happened = f"{type(error).__name__}: {error}".removeprefix("Broken: ")
            advice = " ".join(str(rule.__doc__).split())
            raise NonConformant(cls, rule.__name__, happened, advice) from error
