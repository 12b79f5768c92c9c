"""The private request that fills a placeholder on a cached page."""

from django.core.signing import BadSignature
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.utils import translation
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from recframework.widgets import fragments, widget


@require_safe
@never_cache
def fragment(request: HttpRequest) -> HttpResponse:
    try:
        placement, language, options = fragments.unpack(request.GET.get("widget", ""))
    except BadSignature:
        message = translation.gettext("This site did not sign that widget.")
        return HttpResponseBadRequest(message, content_type="text/plain; charset=utf-8")
    with translation.override(language):
        html = widget(placement, request=request, **options)
    return HttpResponse(html, headers={"X-Robots-Tag": "noindex"})
