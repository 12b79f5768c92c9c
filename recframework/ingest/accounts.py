"""What happens when a user logs in or is deleted."""

from typing import Any

from django.conf import settings
from django.db import transaction

from recframework import db
from recframework.failsoft import failsoft
from recframework.hosts import identity
from recframework.hosts.identity import USER, Person
from recframework.ingest import privacy
from recframework.ingest.echoes import drop_echoes
from recframework.ingest.events import Event, EventWriter, visitor_ids
from recframework.models import Interaction, Visitor


def user_logged_in(request: Any, user: Any, **kwargs: Any) -> None:
    # Logging in has replaced the session's key by now; the cookie still has the old one.
    if old_key := getattr(request, "COOKIES", {}).get(settings.SESSION_COOKIE_NAME):
        with failsoft("joining a visitor's history to their account"):
            _join(identity.anonymous(old_key), Person(USER, str(user.pk)), request)


def user_deleted(instance: Any, using: str, **kwargs: Any) -> None:
    people = [Person(USER, str(instance.pk))]
    # Reading a deferred field would query a row that is gone.
    if email := vars(instance).get(instance.get_email_field_name()):
        people.append(identity.guest(email))

    def erase() -> None:
        with failsoft("erasing a deleted user (the next build tries again)"):
            privacy.erase(people)

    # Either way, a deletion that is rolled back erases nothing.
    if using == db.alias():
        erase()
    else:
        transaction.on_commit(erase, using)


def _join(browser: Person, account: Person, request: Any) -> None:
    visitors = Visitor.objects.using(db.alias())
    if not (guest := visitors.filter(digest=browser.digest).first()):
        return
    with db.atomic():
        member = visitors.get(pk=visitor_ids({account.digest: account})[account.digest])
        if guest.opted_out:
            privacy.opt_out(member)
        elif not member.opted_out and identity.may_follow(request):
            # As new rows, which is how serving tells that no build has seen them.
            past = guest.interactions.order_by("pk").values_list(*Event._fields[1:])
            EventWriter().write((Event(account, *row) for row in past), Interaction.TRACKED)
            guest.clicks.update(visitor=member)
            drop_echoes(person=account.digest)
        privacy.remove(visitors.filter(pk=guest.pk))
