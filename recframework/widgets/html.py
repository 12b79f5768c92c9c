"""The finished widget and the page script. Outside `DEBUG`, nothing here raises into a page."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from django.template import Context, Engine, TemplateDoesNotExist, loader
from django.templatetags.static import static
from django.urls import NoReverseMatch, reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext_noop

import recframework as recs
from recframework.core.keys import BY_PK, MAX_KEY_LENGTH, split_ref
from recframework.hosts import reach
from recframework.hosts.caching import is_in_template_cache
from recframework.hosts.failsoft import failsoft
from recframework.hosts.products import item_ref
from recframework.serving.config import current
from recframework.widgets import fragments
from recframework.widgets.card import Cards

TEMPLATE = "recframework/widget.html"
QUESTION = ("item", "items", "user", "request", "within", "exclude", "n", "offset", "scope")
LOOKS = ("reasons", "heading", "level", "template")
NOTHING = SafeString()
UNTITLED = gettext_noop("Recommendations")  # the template's label for a list with no heading


def cards(placement: str, **question: Any) -> Cards:
    """`recs.recommend` for a site's own markup."""
    with _guard("showing a widget"):
        results = recs.recommend(placement, **_for_whom() | question)
        return Cards.of(results, question.get("request"))
    return Cards()


def ranked(items: Any, **question: Any) -> Cards:
    """`recs.rank` for a site's own markup."""
    with _guard("ranking products"):
        return Cards.of(recs.rank(items, **_for_whom() | question), question.get("request"))
    return Cards()


def widget(
    placement: str,
    *,
    request: HttpRequest | None = None,
    fragment: bool | str = False,
    context: dict[str, Any] | None = None,
    **options: Any,
) -> SafeString:
    """The finished widget or, with `fragment`, a placeholder that the page script fills."""
    with _guard("showing a widget"):
        for_whom = _for_whom()
        if fragment or (for_whom and _must_be_private(placement, options)):
            url = fragment if isinstance(fragment, str) else fragments.url(placement, options)
            return format_html('<div data-recs-fragment="{}"></div>{}', url, _script(request))
        looks = {name: options.pop(name) for name in LOOKS if name in options}
        results = recs.recommend(placement, request=request, **for_whom | options)
        return _draw(results, request, context, **looks)
    return NOTHING


def draw(
    results: Any,
    *,
    request: HttpRequest | None = None,
    context: dict[str, Any] | None = None,
    **looks: Any,
) -> SafeString:
    """The finished widget for results that are already at hand."""
    with _guard("showing a widget"):
        return _draw(results, request, context, **looks)
    return NOTHING


def script(
    *, item: Any = None, query: str | None = None, request: HttpRequest | None = None
) -> SafeString:
    """The page script, which also reports a view of `item` or a search for `query`."""
    with _guard("adding the page script"):
        return _script(request, item, query)
    return NOTHING


def _must_be_private(placement: str, options: dict[str, Any]) -> bool:
    """Inside `{% cache %}`, only a fragment can show each person what is for them."""
    if not _route("fragment") or options.keys() & fragments.REFUSED:
        return False
    config = current()
    slot = config.placements.get(placement)
    is_personal = bool(slot and slot.goal.is_personal) or reach.is_personal()
    return is_personal or bool(config.splits_of(placement))


def _for_whom() -> dict[str, Any]:
    """What `{% cache %}` keeps is shown to others, so it is the list that a stranger would get."""
    return {"user": AnonymousUser()} if is_in_template_cache() else {}


def _guard(doing: str) -> AbstractContextManager[None]:
    return nullcontext() if settings.DEBUG else failsoft(doing)


def _draw(
    results: Any,
    request: HttpRequest | None,
    page: dict[str, Any] | None,
    *,
    reasons: bool = True,
    heading: str | None = None,
    level: int = 2,
    template: str = TEMPLATE,
) -> SafeString:
    if not results:
        return NOTHING
    context = (page or {}) | {
        "results": Cards.of(results, request),
        "heading": results.heading if heading is None else heading,
        "level": str(int(level)),
        "reasons": reasons,
        "stylesheet": _static("recframework/widget.css"),
        "script": _script(request),
        "nonce_attribute": _nonce(request),
    }
    try:
        found = loader.get_template(template)
    except TemplateDoesNotExist:
        if template != TEMPLATE:
            raise
        return _own_engine().get_template(TEMPLATE).render(Context(context))
    # A page's context already holds what the context processors give.
    return mark_safe(found.render(context, None if page else request))


def _script(request: HttpRequest | None, item: Any = None, query: str | None = None) -> SafeString:
    if not (counts := _route("counts")) or not (source := _static("recframework/recs.js")):
        return NOTHING
    data = {"counts": counts}
    if item:
        label, object_id = split_ref(item_ref(item))
        data |= {"catalog": label, "item": BY_PK + object_id if label else object_id}
    if query:
        data["query"] = str(query)[:MAX_KEY_LENGTH]
    if item or query:
        data["events"] = _route("events")
    attributes = format_html_join("", ' data-{}="{}"', data.items())
    return format_html('<script src="{}"{}{} defer></script>', source, attributes, _nonce(request))


def _nonce(request: HttpRequest | None) -> SafeString:
    """The attribute for a content security policy: django-csp's, or Django's own."""
    nonce = getattr(request, "csp_nonce", getattr(request, "_csp_nonce", None))
    return NOTHING if nonce is None else format_html(' nonce="{}"', str(nonce))


def _route(name: str) -> str:
    """Empty on a site that has not included our URLs."""
    try:
        return reverse(f"recframework:{name}") if hasattr(settings, "ROOT_URLCONF") else ""
    except NoReverseMatch:
        return ""


def _static(path: str) -> str:
    return static(path) if settings.STATIC_URL else ""


@cache
def _own_engine() -> Engine:
    """For sites whose template settings do not look inside apps, such as Jinja2 sites."""
    templates = Path(__file__).parent.parent / "templates"
    return Engine(dirs=[str(templates)], libraries={"i18n": "django.templatetags.i18n"})
