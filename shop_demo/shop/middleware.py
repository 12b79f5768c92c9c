from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

View = Callable[[HttpRequest], HttpResponse]


def start_session(get_response: View) -> View:
    """Give every visitor a session from their first page.

    recframework never starts one: it follows anonymous visitors only where the site has.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.session.session_key:
            request.session.create()
        return get_response(request)

    return middleware
