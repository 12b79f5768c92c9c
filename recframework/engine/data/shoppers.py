"""Which people count as one shopper, for the two-shopper rule and against floods of sessions.

They stay apart as people: an email address that was only typed must reveal nobody's history.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from django.db.models import Count, Q, QuerySet
from scipy.sparse.csgraph import connected_components

from recframework import db
from recframework.db.numbers import OrZero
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
        nobody, parts = (-1, 0, "", 0, False), []
        for page in db.pages(visitors, "digest", "kind", OrZero("handle"), "relayed"):
            parts.append(list(map(np.array, zip(*page, strict=True))))
        parts.append([np.array([each]) for each in nobody])
        ids, digests, kinds, handles, relayed = map(np.concatenate, zip(*parts, strict=True))
        if relayed.any():
            handles[np.isin(handles, list(_proxies()))] = 0
        if np.isin(kinds, (identity.GUEST, identity.CUSTOMER)).any():
            named = visitors.filter(kind__in=(identity.USER, identity.CUSTOMER))
            places = dict(zip(digests.tolist(), count()))
            for page in db.pages(named, "kind", "key"):
                for who, guest in _addresses(page):
                    handles[places.get(who.digest, -1)] = guest.digest
            handles[-1] = 0
        order = np.r_[digests[:-1].argsort(), -1]
        return cls(ids[order], digests[order], kinds[order], handles[order])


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
            for chunk in db.chunks(key for _, its_kind, key in visitors if its_kind == kind):
                rows = table.rows().filter(**{f"{lookup}__in": chunk})
                for key, email in rows.values_list(lookup, str(table.email)):
                    if email:
                        yield Person(kind, str(key)), identity.guest(email)
