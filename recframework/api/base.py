"""The one base view. It pins every policy, so that the host's DRF settings change nothing."""

from collections.abc import Iterator
from typing import Any

import orjson
from django.http import HttpResponse
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.request import Request
from rest_framework.settings import api_settings
from rest_framework.views import APIView, exception_handler

from recframework.api import callers
from recframework.conf import setting
from recframework.hosts import addresses, identity
from recframework.hosts.failsoft import report
from recframework.hosts.following import FROM_THE_API
from recframework.hosts.identity import VISITOR_HEADER
from recframework.ingest.accounts import join_browsers

MAX_BODY = 2_500_000  # bytes; Django's own default limit is a little above
CORS = {
    "Allow-Headers": f"Authorization, Content-Type, {VISITOR_HEADER}",
    "Expose-Headers": "Retry-After",
    "Max-Age": "7200",
}


class TooLarge(exceptions.APIException):
    status_code = 413


class View(APIView):
    # Bodies are read by `body` and written by `answer`, so there is nothing to negotiate.
    parser_classes = renderer_classes = ()
    schema = None
    permission = ""  # what lifts the limits on visitors
    for_apps = False  # whether it is called before there is a visitor token

    def get_authenticators(self) -> list[BaseAuthentication]:
        chosen = [import_string(path)() for path in setting("API_AUTHENTICATION")]
        return [*chosen, callers.SiteUser()]

    def initialize_request(self, request: Any, *args: Any, **kwargs: Any) -> Request:
        return Request(request, authenticators=self.get_authenticators())

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        self.http = request._request  # what the host's hooks expect
        setattr(self.http, FROM_THE_API, True)
        self.charge(1)
        visitor = identity.app_visitor(self.http)
        if request.headers.get(VISITOR_HEADER) and not visitor:
            message = _("This site did not sign that token. Get another from visitors/.")
            raise exceptions.ValidationError({VISITOR_HEADER: message})
        # Otherwise the user is read only when needed: it makes an answer vary by cookie.
        if setting("API_AUTHENTICATION"):
            self.perform_authentication(request)
        # Another site can do harm only with a visitor's cookies, which an app's requests lack.
        is_app = (visitor or self.for_apps) and not self.http.COOKIES
        if request.method == "POST" and not is_app and callers.from_another_site(self.http):
            raise exceptions.PermissionDenied(_("This origin is not in CSRF_TRUSTED_ORIGINS."))
        if visitor and request.user.is_authenticated:  # such a login may have sent no signal
            join_browsers(self.http, request.user, visitor)

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        """Pages of a trusted origin may read answers, but never with the visitor's cookies."""
        if callers.is_trusted(origin := request.headers.get("Origin", "")):
            for name, value in (CORS | {"Allow-Origin": origin}).items():
                response.setdefault(f"Access-Control-{name}", value)
        return super().finalize_response(request, response, *args, **kwargs)

    def options(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        return HttpResponse(status=204)

    def charge(self, cost: int) -> None:
        wait = callers.wait(self.http, type(self).__name__, cost)
        if wait and not self.has(self.permission):
            if addresses.is_relayed(self.http):  # so it may be ordinary traffic that we refuse
                report("limiting the API's rate", RuntimeError(callers.SHARED_RATE))
            raise exceptions.Throttled(wait)

    def has(self, permission: str) -> bool:
        user = self.request.user
        return bool(permission) and hasattr(user, "has_perm") and user.has_perm(permission)

    def require(self, permission: str, field: str | None = None) -> None:
        if not self.has(permission):
            message = _("This needs the permission %(name)s.") % {"name": permission}
            raise exceptions.PermissionDenied({field: message} if field else message)
        if isinstance(self.request.successful_authenticator, callers.SiteUser):
            SessionAuthentication().enforce_csrf(self.http)  # type: ignore[arg-type]

    def body(self) -> Any:
        if self.http.content_type != "application/json":
            raise exceptions.UnsupportedMediaType("", _("Send the body as application/json."))
        if len(raw := self.http.read(MAX_BODY + 1)) > MAX_BODY:
            raise TooLarge(_("The body is larger than %(limit)d bytes.") % {"limit": MAX_BODY})
        try:
            return orjson.loads(raw)
        except orjson.JSONDecodeError as error:
            raise exceptions.ParseError(
                _("The body is not JSON: %(cause)s") % {"cause": error}
            ) from None

    def get_exception_handler(self) -> Any:
        return exception_handler  # not the site's

    def handle_exception(self, exc: Exception) -> Any:
        """REST framework's status and headers, with the errors as a flat list."""
        if not isinstance(exc, exceptions.APIException):
            raise exc
        usual = super().handle_exception(exc)
        response = answer({"errors": list(_errors(exc.detail))}, usual.status_code)
        for name, value in usual.items():
            response.setdefault(name, value)
        return response


def answer(data: Any, status: int = 200) -> HttpResponse:
    return HttpResponse(
        orjson.dumps(data),
        content_type="application/json",
        status=status,
        headers={"Cache-Control": "private, no-store"},
    )


def _errors(detail: Any, field: tuple[str, ...] = ()) -> Iterator[dict[str, Any]]:
    """DRF's nested errors as a flat list, each with its path: `2.kind`."""
    if isinstance(detail, dict):
        for name, inner in detail.items():
            whole = name == api_settings.NON_FIELD_ERRORS_KEY
            yield from _errors(inner, field if whole else (*field, str(name)))
    elif isinstance(detail, list):
        for position, inner in enumerate(detail):
            yield from _errors(inner, field if isinstance(inner, str) else (*field, str(position)))
    else:
        yield {"field": ".".join(field) or None, "message": str(detail)}
