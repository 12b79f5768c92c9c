"""What happens when a user or a customer is made, logs in, gains a login or is deleted."""

from datetime import datetime
from functools import partial
from typing import Any

from django.conf import settings
from django.db.models import F, Model
from django.utils import timezone

from recframework import db
from recframework.hosts import handles, identity, lookups, registry
from recframework.hosts.failsoft import failsoft, later
from recframework.hosts.identity import ANONYMOUS, CUSTOMER, Person
from recframework.hosts.people import People
from recframework.ingest import duplicates, erasures, events, losses, privacy, sources
from recframework.models import Interaction, Participant, Visitor
from recframework.models.experiments import SITE_WIDE

_MADE = "_recs_made"


def user_logged_in(request: Any, user: Any, **kwargs: Any) -> None:
    with failsoft("joining a visitor's history to their account"):
        saved(user, db.alias())
        # Logging in has replaced the session's key by now; the cookie still has the old one.
        old_key = getattr(request, "COOKIES", {}).get(settings.SESSION_COOKIE_NAME)
        key = getattr(request, "session", {}).pop(identity.TOKEN, old_key)
        join_browsers(
            request, user, key, identity.is_request(request) and identity.app_visitor(request)
        )


def join_browsers(request: Any, user: Any, *keys: Any) -> None:
    """Give a user the history of these sessions or visitor tokens."""
    for key in filter(None, keys):
        browser, account = identity.anonymous(key), Person(identity.USER, str(user.pk))
        work = partial(join, browser, account, identity.may_follow(request))
        later("joining a visitor's history to their account", work)


def saving(instance: Model, raw: bool, using: str, update_fields: Any, **kwargs: Any) -> None:
    """Note when a row is made or its date is edited, before the site's own handlers run."""
    table = handles.table_of(type(instance))
    if not table or raw or update_fields is not None:
        return
    if instance._state.adding:
        vars(instance)[_MADE] = timezone.now()
    elif table.joined and (joined := vars(instance).get(table.joined)):
        with failsoft(doing := f"noting a saved {table.model._meta.label}"):
            if table.rows().filter(pk=instance.pk).exclude(**{table.joined: joined}).exists():
                known = Visitor.objects.filter(digest=Person(table.kind, str(instance.pk)).digest)
                later(doing, partial(known.update, since=timezone.now()), using)


def saved(instance: Model, using: str, is_new: bool = False) -> None:
    """Note a user or a customer, who may have a used primary key or a new login."""
    if table := handles.table_of(type(instance)):
        person = Person(table.kind, str(instance.pk))
        joined = vars(instance).get(table.joined or (_MADE if is_new else ""))

        def note() -> None:
            visitor = Visitor.objects.filter(digest=person.digest)
            if _is_anothers(visitor.values_list("since", flat=True).first(), joined):
                privacy.remove(visitor)
            if registry.customers():
                account, *others = handles.handles_of(instance).own
                for handle in others:
                    join(handle, account)

        later(f"noting a saved {table.model._meta.label}", note, using)


def deleting(instance: Any, using: str, **kwargs: Any) -> None:
    """Before the deletion, while the site's tables still say who this is and what they ordered."""
    doing = "erasing a deleted user or customer (the next build tries again)"
    with failsoft(doing):
        own, emails = handles.handles_of(instance)
        # Deleting a duplicate must not cost the customer who stays their history.
        unshared = (email for email in emails if set(own).issuperset(handles.customers_at(email)))
        orders: set[erasures.Order] = set()
        for source in registry.sources.values():
            if isinstance(instance, lookups.target(source.model, str(source.user)) or ()):
                rows = sources.all_rows(source).using(using)
                orders.update(
                    sources.orders_of(source, rows.filter(**{f"{source.user}__pk": instance.pk}))
                )
        later(doing, partial(privacy.erase, [*own, *map(identity.guest, unshared)], orders), using)


def join(handle: Person, account: Person, allowed: bool = True) -> None:
    """Move the history of a browser, or of a customer, to the account that they turn out to be."""
    stored = Visitor.objects.all()
    _join_experiments(handle, account, allowed)
    if not stored.filter(digest=handle.digest).exists():
        return
    with db.atomic():
        both = stored.filter(digest__in=[handle.digest, account.digest])
        found = {visitor.digest: visitor for visitor in privacy.locked(both)}
        if not (old := found.get(handle.digest)):
            return
        if old.opted_out:
            privacy.opt_out(account)
        refuses = old.opted_out or getattr(found.get(account.digest), "opted_out", False)
        moved = _move(old, account) if handle.kind != ANONYMOUS or (allowed and not refuses) else []
        stored.filter(handle=handle.digest, kind=identity.SESSION).update(handle=account.digest)
        if handle.kind == ANONYMOUS or not old.opted_out:  # a customer's refusal outlives a login
            privacy.remove(stored.filter(pk=old.pk))
        duplicates.link(moved)


def _join_experiments(handle: Person, account: Person, allowed: bool) -> None:
    """Someone who entered an experiment under both handles keeps the arm that they got first."""
    entries = Participant.objects.all()
    if not (own := list(entries.filter(person=handle.digest))):
        return
    refuses = Visitor.objects.filter(digest=account.digest, opted_out=True)
    with db.atomic():
        entries.filter(person=handle.digest).delete()
        for entry in own if allowed and not refuses.exists() else ():
            theirs = entries.filter(experiment=entry.experiment_id, person=account.digest)
            theirs.filter(at__gt=entry.at).update(at=entry.at, arm=entry.arm)
            if not theirs.update(clicks=F("clicks") + entry.clicks):
                entry.person_id, entry.kind, entry.key = account.digest, *account
                entries.bulk_create([entry], ignore_conflicts=True)
        running = entries.filter(person=account.digest, experiment__running=True)
        if running.filter(experiment__placement=SITE_WIDE, arm__gt=0).exists():  # so sees nothing
            running.exclude(experiment__placement=SITE_WIDE).delete()


def sync_people() -> int:
    """Catch up on what no signal told us. Says how many had gone, and are now erased."""
    plans = [(table, *_compare(table)) for table in handles.tables()]  # or raise, before any is
    for table, gone, replaced, joining in plans:
        for chunk in db.chunks(gone, 100):
            people = [Person(table.kind, key) for key in chunk]
            privacy.erase(people)
        for digests in db.chunks(Person(table.kind, key).digest for key in replaced):
            privacy.remove(Visitor.objects.filter(digest__in=digests))
        for key, login in joining:
            join(Person(CUSTOMER, key), identity.customer(key, login))
    return sum(len(gone) for _, gone, *_ in plans)


def _compare(table: People) -> tuple[list[str], list[str], list[tuple[str, Any]]]:
    """Of those whom we know: who has gone, whose key another has taken, and who has a login."""
    visitors = Visitor.objects.filter(kind=table.kind)
    entered = Participant.objects.filter(kind=table.kind)
    known: dict[str, Any] = {key: None for page in db.pages(entered, "key") for _, key in page}
    known |= {key: since for page in db.pages(visitors, "key", "since") for _, key, since in page}
    had, replaced, joining = len(known), [], []
    columns = (table.joined or "pk", f"{table.user}__pk" if table.user else "pk")
    for page in db.pages(table.rows(), *columns):
        for pk, joined, login in page:
            if (key := str(pk)) not in known:
                continue
            if _is_anothers(known.pop(key), joined):
                replaced.append(key)
            elif table.user and login is not None:
                joining.append((key, login))
    losses.check(
        losses.name_of(table.model._meta.label_lower, losses.PEOPLE),
        had - len(known) - len(replaced),
        had,
    )
    return list(known), replaced, joining


def _is_anothers(since: datetime | None, joined: Any) -> bool:
    """After the shop's database is restored, a newcomer gets the key of someone whom we knew."""
    dated = isinstance(joined, datetime) and timezone.is_aware(joined) == settings.USE_TZ
    return bool(since and dated and since < joined <= timezone.now())


def _move(old: Visitor, account: Person) -> list[int]:
    """As new rows, which is how serving tells that no build has seen them. Gives their digests."""
    who = account.digest
    visitor_id, erased = events.visitor_ids({who: account})[who], erasures.find([who]).values()
    reports = list(old.interactions.order_by("pk"))
    reports = [r for r in reports if not (erased and erasures.cover(r.at, erased))]
    for report in reports:
        copied = ("item_id", "kind", "at", "value", "amount", "query", "basket", "record")
        event = events.Event(account, **{name: getattr(report, name) for name in copied})
        report.pk, report.visitor_id = None, visitor_id
        row = report.record.removeprefix("#") if report.record and report.record[0] == "#" else ""
        if row or report.kind == "purchase" or not report.record:  # a scan renames the others
            report.digest = events.event_digest(event._replace(row=row), who, report.origin)
    old.interactions.all().delete()
    Interaction.reports.bulk_create(reports, batch_size=db.IN_LIMIT, ignore_conflicts=True)
    for rows in (old.clicks, old.exposures):
        rows.filter(**({"at__gt": max(erased)} if erased else {})).update(visitor=visitor_id)
    return [report.digest for report in reports if report.digest]
