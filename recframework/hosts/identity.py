"""Which person a request, a user, a customer or a key is."""

import secrets
from typing import Any, NamedTuple
from uuid import UUID

from django.contrib.auth import get_user_model
from django.contrib.sessions.backends import signed_cookies
from django.core import signing
from django.db.models import Model
from django.utils.module_loading import import_string

from recframework.conf import setting
from recframework.core.keys import digest
from recframework.hosts import registry
from recframework.hosts.hashing import keyed_hash
from recframework.hosts.people import People
from recframework.models import Visitor

USER, CUSTOMER, IMPORTED, GUEST, ANONYMOUS, SESSION = (kind.value for kind in Visitor.Kind)
NAMED = (USER, CUSTOMER, IMPORTED)  # those whom the site can ask about, and write to
TOKEN = "_recs_visitor"  # in a session that has no lasting key
VISITOR_HEADER = "Recs-Visitor"

Key = str | int | UUID


class Person(NamedTuple):
    """A handle: a Visitor, stored or not."""

    kind: str
    key: str

    @property
    def digest(self) -> int:
        return digest(self.kind, self.key)


def is_request(who: Any) -> bool:
    return hasattr(who, "META")


def person_digest(who: Any) -> int | None:
    """The digest of the Visitor, or None when there is nobody whom we may follow."""
    person = None if is_request(who) and not may_follow(who) else identify(who)
    return person.digest if person else None


def identify(who: Any, *, enrol: bool = False) -> Person | None:
    """The person behind a request, a user, a customer, a Visitor or an imported key, whatever
    they allow. `enrol` says that we are about to store something under the answer."""
    if isinstance(who, Key):
        return Person(IMPORTED, str(who))
    if isinstance(who, Person | Visitor):
        return Person(str(who.kind), who.key)
    if is_request(who):
        return identify(getattr(who, "user", None)) or _browser(who, enrol)
    if isinstance(who, get_user_model()):
        return None if who.pk is None else Person(USER, str(who.pk))
    if isinstance(who, Model) and (customers := registry.customers(who.__class__)):
        return None if who.pk is None else customer(who.pk, customers.login_of(who))
    if who is None or getattr(who, "is_anonymous", False):
        return None
    raise TypeError(
        "A person is a request, a user, a customer whose model is registered as recs.People, "
        f"or a key, not {type(who).__name__}."
    )


def customer(pk: Any, login: Any) -> Person:
    """A customer and their login are one person, whom a request finds with no query."""
    return Person(CUSTOMER, str(pk)) if login is None else Person(USER, str(login))


def of_row(table: People, pk: Any, login: Any = None) -> Person:
    return Person(USER, str(pk)) if table.kind == USER else customer(pk, login)


def may_follow(request: Any) -> bool:
    if request.META.get("HTTP_SEC_GPC") == "1":
        return False
    consent = hook("CONSENT")
    return consent is None or bool(consent(request))


def hook(name: str) -> Any:
    """The function that a setting holds or names."""
    function = setting(name)
    return import_string(function) if isinstance(function, str) else function


def guest(email: str) -> Person:
    return Person(GUEST, keyed_hash(email.strip().casefold()))


def anonymous(session_key: str) -> Person:
    return Person(ANONYMOUS, keyed_hash(session_key))


def new_app_visitor() -> str:
    """A token that does for an app what a session does for a browser. Nothing is stored yet."""
    return signing.Signer(salt=VISITOR_HEADER).sign(secrets.token_urlsafe(16))


def app_visitor(request: Any) -> str | None:
    """The key in the request's token, if we signed it."""
    if not (token := request.META.get("HTTP_RECS_VISITOR")):
        return None
    try:
        return signing.Signer(salt=VISITOR_HEADER).unsign(token)
    except signing.BadSignature:
        return None


def _browser(request: Any, enrol: bool) -> Person | None:
    if key := app_visitor(request):
        return anonymous(key)
    session = getattr(request, "session", None)
    if session is None or not session.session_key:
        return None
    session.keys()  # loading drops a key that has expired or was made up
    key = session.session_key
    # Such a key is only the contents and the time, which two browsers can share. In any other
    # session we write nothing: saving it could undo what another request has just stored.
    if key and isinstance(session, signed_cookies.SessionStore):
        key = session.setdefault(TOKEN, secrets.token_hex(16)) if enrol else session.get(TOKEN)
    return anonymous(key) if key else None
