"""Which people count as one shopper, for the two-shopper rule and against floods of sessions.

They stay apart as people: an email address that was only typed must reveal nobody's history.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import Count, Q, QuerySet
from scipy.sparse.csgraph import connected_components

from recframework import db
from recframework.hosts import identity
from recframework.hosts.handles import tables
from recframework.hosts.identity import Person
from recframework.models import Visitor
from recframework.sdk import sparse

HOUSEHOLD = 10  # more browsers than this at an address that may be a proxy's: it is one


@dataclass(frozen=True)
class Visitors:
    """Those who have not opted out, in order of digest. Each array ends with a row for nobody."""

    ids: np.ndarray
    digests: np.ndarray
    kinds: np.ndarray
    handles: np.ndarray  # a digest of their network, or of someone else who they are; 0 for none

    @classmethod
    def read(cls, among: QuerySet[Visitor] | None = None) -> "Visitors":
        visitors = (Visitor.objects.all() if among is None else among).filter(opted_out=False)
        pages = db.pages(visitors, "digest", "kind", "key", "handle", "relayed")
        rows = sorted((row for page in pages for row in page), key=lambda row: row[1])
        proxies = _proxies() if any(relayed for *_, relayed in rows) else set()
        handles = {pk: handle for pk, *_, handle, _ in rows if handle not in proxies}
        ids, digests, kinds = list(zip(*rows, (-1, 0, ""), strict=False))
        if identity.GUEST in kinds or identity.CUSTOMER in kinds:
            known = dict(zip(digests, ids, strict=True))
            addresses = ((who.digest, guest) for who, guest in _addresses(rows))
            handles |= {known[who]: guest.digest for who, guest in addresses if who in known}
        shared = [handles.get(pk) or 0 for pk in ids]
        return cls(*map(np.array, (ids, digests, kinds, shared)))


def group(people: int, *ties: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """A shopper's number for each person. A tie is people with a label each: equal labels join."""
    edges = []
    for who, labels in ties:
        _, first, label = np.unique(labels, return_index=True, return_inverse=True)
        edges.append([who, who[first][label]])
    these, those = np.hstack(edges)
    joined = sparse(1, these, those, (people, people))
    return connected_components(joined, directed=False)[1]


def _proxies() -> set[int]:
    """A site's own proxy relays nearly everyone. One forged header among honest visitors does
    not make an address a proxy."""
    known = (
        Visitor.objects.filter(kind=identity.ANONYMOUS).exclude(handle=None).values_list("handle")
    )
    networks = known.annotate(
        size=Count("pk"), doubtful=Count("pk", filter=Q(relayed=True))
    ).order_by()
    doubtful = {network: size for network, size, relayed in networks if 2 * relayed > size}
    if 2 * len(doubtful) < len(networks):
        return set()
    return {network for network, size in doubtful.items() if size > HOUSEHOLD}


def _addresses(visitors: list[Any]) -> Iterator[tuple[Person, Person]]:
    """These users and customers, each with who they would be as a guest."""
    for table in tables():
        by_kind = {table.kind: "pk"} | ({identity.USER: f"{table.user}__pk"} if table.user else {})
        for kind, lookup in by_kind.items() if table.email else ():
            for chunk in db.chunks(key for _, _, its_kind, key, *_ in visitors if its_kind == kind):
                rows = table.rows().filter(**{f"{lookup}__in": chunk})
                for key, email in rows.values_list(lookup, str(table.email)):
                    if email:
                        yield Person(kind, str(key)), identity.guest(email)
