"""Recommendations as HTML, for the template tags, Jinja2 and a site's own views."""

from recframework.widgets.html import cards, draw, script, widget

__all__ = ["cards", "draw", "script", "widget"]
