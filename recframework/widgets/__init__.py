"""Recommendations as HTML, for the template tags, Jinja2 and a site's own views."""

from recframework.widgets.html import cards, draw, ranked, script, widget

__all__ = ["cards", "draw", "ranked", "script", "widget"]
