"""`manage.py check` names each plugin that did not load. Warnings only: the site must start."""

from typing import Any

from django.core import checks

ADVICE = {
    "import": ("W101", "Install what it needs, or correct its entry point or dotted path."),
    "hook": ("W102", "A plugin module has @sdk.hookimpl on recommenders() or extractors()."),
    "declaration": ("W103", "Upgrade it, or run recframework.sdk.testing.check on the class."),
    "name": ("W104", "Give one of the two another name, or uninstall it."),
}


def check_plugins(**kwargs: Any) -> list[checks.CheckMessage]:
    from recframework.engine import plugins  # here, so that a process that only serves never does

    return [
        checks.Warning(
            f"The plugin {failure.source} was left out: {failure.message}",
            hint=ADVICE[failure.stage][1],
            id=f"recframework.{ADVICE[failure.stage][0]}",
        )
        for failure in plugins.failures()
    ]
