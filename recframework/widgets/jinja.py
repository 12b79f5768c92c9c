"""The template tags as Jinja2 functions: add `recframework.widgets.jinja.Recommend` to a site."""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment, Undefined, pass_context
from jinja2.ext import Extension
from jinja2.runtime import Context

from recframework import widgets


class Recommend(Extension):
    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        environment.globals.update(
            recommend=_with_request(widgets.widget),
            recommend_cards=_with_request(widgets.cards),
            recommend_rank=_with_request(widgets.ranked),
            recommend_widget=_with_request(widgets.draw),
            recommend_script=_with_request(widgets.script),
        )


def _with_request(function: Callable[..., Any]) -> Callable[..., Any]:
    @pass_context
    def call(context: Context, *subject: Any, **options: Any) -> Any:
        given = {name: value for name, value in options.items() if not isinstance(value, Undefined)}
        return function(*subject, **{"request": context.get("request"), **given})

    return call
