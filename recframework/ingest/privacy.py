"""A person's rights: to be forgotten, to be left alone, and to see what we hold."""

from typing import Any

from django.contrib.auth import get_user_model
from django.db import router
from django.db.models import Q, QuerySet
from django.utils import timezone

from recframework import db
from recframework.failsoft import logger
from recframework.hosts import identity
from recframework.hosts.identity import ANONYMOUS, IMPORTED, SESSION, USER, Person
from recframework.ingest.events import OWN_ORIGINS, order_digest, visitor_ids
from recframework.models import Click, Erasure, Interaction, Recommendation, Visitor

FEW = 10  # so few users may vanish from the smallest site without suspicion


def forget(who: Any = None, *, email: str | None = None) -> None:
    """Erase a user, a request's visitor, an imported key or a guest's email. A failure raises.

    What they did until now is never loaded again. Someone who opted out stays opted out.
    """
    people = _with_guest_self(who, email)
    with db.atomic():
        refusing = list(_visitors(people).filter(opted_out=True))
        erase(people)
        for visitor in refusing:
            opt_out(visitor)


def erase(people: list[Person]) -> None:
    """Leave nothing of these people and their orders but digests and a date."""
    visitors, now = _visitors(people), timezone.now()
    synced = Interaction.objects.using(db.alias()).exclude(origin__in=OWN_ORIGINS)
    orders = synced.filter(visitor__in=visitors).exclude(basket="").values_list("origin", "basket")
    # Nothing could load a browser's past again, so it needs no mark.
    marks = {person.digest for person in people if person.kind != ANONYMOUS}
    marks.update(visitors.filter(kind=SESSION).values_list("digest", flat=True))
    marks |= {order_digest(*order) for order in orders}
    with db.atomic():
        for chunk in db.chunks(marks):
            Erasure.objects.filter(digest__in=chunk).update(at=now)
        Erasure.objects.bulk_create(
            [Erasure(digest=d, at=now) for d in marks], ignore_conflicts=True
        )
        remove(visitors)


def remove(visitors: QuerySet[Visitor]) -> None:
    """Delete Visitors with their events, and their lists in every build."""
    ids = list(visitors.select_for_update().values_list("pk", flat=True))
    Recommendation.objects.filter(visitor_id__in=ids).delete()
    visitors.delete()


def erase_deleted_users() -> int:
    """Catch up on users who were deleted with no signal, or while an erasure failed."""
    users = get_user_model()._base_manager.using(router.db_for_write(get_user_model()))
    accounts = Visitor.objects.using(db.alias()).filter(kind=USER)
    known = {key for page in db.pages(accounts, "key") for _, key in page}
    gone = known - {str(pk) for page in db.pages(users) for (pk,) in page}
    if len(gone) > max(len(known) / 2, FEW):  # erasure cannot be undone
        logger.error("%d users have vanished, too many to erase unasked.", len(gone))
        return 0
    for chunk in db.chunks(gone, 100):
        erase([Person(USER, key) for key in chunk])
    return len(gone)


def opt_out(who: Any) -> None:
    """Stop profiling a person: nothing is tracked, and nothing they did is used."""
    with db.atomic():
        people = _with_guest_self(who)
        ids = visitor_ids({person.digest: person for person in people}).values()
        _visitors(people).update(opted_out=True)
        Recommendation.objects.filter(visitor_id__in=ids).delete()


def opt_in(who: Any) -> None:
    _visitors(_with_guest_self(who)).update(opted_out=False)


def export_person(who: Any = None, *, email: str | None = None) -> dict[str, Any]:
    """All that we have recorded of a person, ready for `json.dumps`."""
    visitors = _visitors(_people(who, email))
    events = Interaction.objects.using(db.alias()).filter(visitor__in=visitors)
    clicks = Click.objects.using(db.alias()).filter(visitor__in=visitors)
    return {
        "identities": list(visitors.values("kind", "key", "opted_out")),
        "interactions": _rows(events, "kind", "value", "amount", "query", "basket"),
        "clicks": _rows(clicks, "placement"),
    }


def reachable(visitor_ids: list[int]) -> dict[int, tuple[str, Any]]:
    """The key and the user of each of these people who may be in an audience."""
    narrow = identity.hook("AUDIENCE_FILTER")
    model = get_user_model()
    found: dict[int, tuple[str, Any]] = {}
    for chunk in db.chunks(map(int, visitor_ids)):
        visitors = Visitor.objects.filter(pk__in=chunk, opted_out=False)
        rows = list(visitors.values_list("pk", "kind", "key"))
        accounts = {key: pk for pk, kind, key in rows if kind == USER}
        users = model._default_manager.filter(pk__in=accounts)
        for user in narrow(users) if narrow else users:
            if user.is_active and (key := str(user.pk)) in accounts:
                found[accounts[key]] = (key, user)
        if not narrow:  # a site that asks for consent has none from people with no account
            found |= {pk: (key, None) for pk, kind, key in rows if kind == IMPORTED}
    return found


def email_of(user: Any) -> str | None:
    """The address under which a user may also have ordered as a guest."""
    if not isinstance(user, get_user_model()):
        return None
    return getattr(user, user.get_email_field_name(), None)


def _with_guest_self(who: Any, email: str | None = None) -> list[Person]:
    """Also the guest under a user's address. Not for an export: the address may be unverified."""
    return _people(who, email or email_of(getattr(who, "user", who)))


def _people(who: Any, email: str | None = None) -> list[Person]:
    person = identity.identify(who)
    if not (person or email or identity.is_request(who)):
        raise ValueError("Name a person: a saved user, a request, an imported key or an email.")
    return [known for known in (person, email and identity.guest(email)) if known]


def _visitors(people: list[Person]) -> QuerySet[Visitor]:
    """With the imported sessions that they logged in to."""
    digests = [person.digest for person in people]
    own = Q(digest__in=digests) | Q(handle__in=digests, kind=SESSION)
    return Visitor.objects.using(db.alias()).filter(own)


def _rows(rows: QuerySet[Any], *names: str) -> list[dict[str, Any]]:
    found = rows.order_by("at", "pk").values_list("at", "item__key", "item__title", *names)
    return [
        {"at": at and at.isoformat()} | dict(zip(("item", "title", *names), rest, strict=True))
        for at, *rest in found
    ]
