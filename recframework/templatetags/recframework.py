"""`{% load recframework %}`. docs/widgets.md describes the tags."""

from dataclasses import dataclass
from typing import Any

from django import template
from django.template.base import FilterExpression, Parser, Token, token_kwargs

from recframework import widgets
from recframework.widgets.html import LOOKS, QUESTION

register = template.Library()


@register.tag
def recommend(parser: Parser, token: Token) -> template.Node:
    """`{% recommend "placement" name=value ... [as results] %}`"""
    bits = token.split_contents()[1:]
    target = None
    if bits[-2:-1] == ["as"]:
        *bits, _, target = bits
    if not bits:
        raise template.TemplateSyntaxError('Name a placement: {% recommend "trending" %}.')
    placement = parser.compile_filter(bits.pop(0))
    options = token_kwargs(bits, parser)  # leaves in `bits` what it cannot read
    known = QUESTION if target else (*QUESTION, *LOOKS, "fragment")
    if unknown := [name for name in options if name not in known] + bits:
        raise template.TemplateSyntaxError(
            f"This form of recommend does not take {unknown[0]!r}. "
            f"It takes name=value with these names: {', '.join(known)}."
        )
    return RecommendNode(placement, options, target)


@dataclass(eq=False)
class RecommendNode(template.Node):
    placement: FilterExpression
    options: dict[str, FilterExpression]
    target: str | None

    def render(self, context: template.Context) -> str:
        placement = self.placement.resolve(context)
        options: dict[str, Any] = {"request": _request(context)}
        for name, expression in self.options.items():
            # A variable that this page lacks is an argument left out.
            if (value := expression.resolve(context, ignore_failures=True)) is not None:
                options[name] = value
        if self.target:
            context[self.target] = widgets.cards(placement, **options)
            return ""
        return widgets.widget(placement, context=_page(context), **options)


@register.simple_tag(takes_context=True)
def recommend_widget(context: template.Context, results: Any, **looks: Any) -> str:
    return widgets.draw(results, request=_request(context), context=_page(context), **looks)


@register.simple_tag(takes_context=True)
def recommend_rank(context: template.Context, items: Any, **question: Any) -> Any:
    """`{% recommend_rank products name=value ... as results %}`"""
    # A variable that this page lacks is an argument left out.
    given = {name: value for name, value in question.items() if value not in (None, "")}
    return widgets.ranked(items, **{"request": _request(context)} | given)


@register.simple_tag(takes_context=True)
def recommend_script(context: template.Context, **page: Any) -> str:
    return widgets.script(request=_request(context), **page)


def _request(context: template.Context) -> Any:
    return getattr(context, "request", None) or context.get("request")


def _page(context: template.Context) -> Any:
    return context.flatten()
