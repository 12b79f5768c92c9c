"""All that one person is known by: their account, their customers and their addresses."""

from typing import Any, NamedTuple

from django.db.models import Model

from recframework.hosts import identity, registry
from recframework.hosts.identity import CUSTOMER, IMPORTED, USER, Person
from recframework.hosts.people import People, Users


class Handles(NamedTuple):
    own: list[Person]  # the one that holds their history comes first
    emails: list[str]  # anyone can type one, so it may reveal nothing


def tables() -> list[People]:
    """The site's tables of people."""
    return [Users(), *registry.people.values()]


def table_of(model: type[Model]) -> People | None:
    users = Users()
    return users if issubclass(model, users.model) else registry.customers(model)


def handles_of(who: Any) -> Handles:
    """Read from the site's tables. An object speaks for itself too: it may have been deleted."""
    if not (person := identity.identify(who)):
        return Handles([], [])
    own, emails, customers = [person], [], registry.customers()
    if isinstance(who, Model) and (table := table_of(who.__class__)):
        own.append(Person(table.kind, str(who.pk)))
        emails.append(table.email_of(who))
    if customers and person.kind == CUSTOMER:
        for row in customers.rows().filter(pk=person.key):
            own.insert(0, person := identity.customer(row.pk, customers.login_of(row)))
            emails.append(customers.email_of(row))
    if person.kind == USER:
        emails += map(email_of, Users().rows().filter(pk=person.key))
        if customers and customers.user:
            for row in customers.rows().filter(**{f"{customers.user}__pk": person.key}):
                own.append(Person(CUSTOMER, str(row.pk)))
                emails.append(customers.email_of(row))
    return Handles(list(dict.fromkeys(own)), [email for email in dict.fromkeys(emails) if email])


def customers_at(email: str) -> list[Person]:
    """The customers who have an address and no login: they are guests under another name."""
    if not ((customers := registry.customers()) and customers.email):
        return []
    rows = customers.rows().filter(**{f"{customers.email}__iexact": email.strip()})
    if customers.user:
        rows = rows.filter(**{f"{customers.user}__isnull": True})
    return [Person(CUSTOMER, str(pk)) for pk in rows.values_list("pk", flat=True)]


def named(key: str, obj: Model | None) -> Person:
    """How files name someone whom we can reach: by their row, or else as an imported key."""
    table = obj and table_of(obj.__class__)
    return Person(table.kind if table else IMPORTED, key)


def email_of(obj: Any) -> str | None:
    """The address of a user or a customer."""
    if isinstance(obj, Model) and (customers := registry.customers(obj.__class__)):
        return customers.email_of(obj)
    return obj and getattr(obj, obj.get_email_field_name(), None)
