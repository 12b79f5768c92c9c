"""Which people count as one shopper, for the two-shopper rule and against floods of sessions.

They stay apart as people: an email address that was only typed must reveal nobody's history.
"""

from dataclasses import dataclass

import numpy as np
from django.contrib.auth import get_user_model
from scipy.sparse.csgraph import connected_components

from recframework import db
from recframework.hosts import identity
from recframework.models import Visitor
from recframework.sdk import sparse

HOUSEHOLD = 10  # more browsers than this at an address that may be a proxy's: it is one


@dataclass(frozen=True)
class Visitors:
    """Those who have not opted out, in order of digest. Each array ends with a row for nobody."""

    ids: np.ndarray
    kinds: np.ndarray
    handles: np.ndarray  # equal for those who share a network or an email address; 0 for none

    @classmethod
    def read(cls) -> "Visitors":
        pages = db.pages(
            Visitor.objects.filter(opted_out=False), "digest", "kind", "key", "network", "relayed"
        )
        rows = sorted((row for page in pages for row in page), key=lambda row: row[1])
        ids, digests, kinds, keys, networks, relayed = zip(
            *rows, (-1, 0, "", "", None, False), strict=True
        )
        handles = _without_proxies(np.array([n or 0 for n in networks]), np.array(relayed))
        guests = _guest_digests() if identity.GUEST in kinds else {}
        for at, kind in enumerate(kinds):
            if kind == identity.GUEST:
                handles[at] = digests[at]
            elif kind == identity.USER:
                handles[at] = guests.get(keys[at], 0)
        return cls(np.array(ids, np.int64), np.array(kinds), handles)


def group(people: int, *ties: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """A shopper's number for each person. A tie is people with a label each: equal labels join."""
    edges = []
    for who, labels in ties:
        _, first, label = np.unique(labels, return_index=True, return_inverse=True)
        edges.append([who, who[first][label]])
    these, those = np.hstack(edges)
    joined = sparse(1, these, those, (people, people))
    return connected_components(joined, directed=False)[1]


def _without_proxies(networks: np.ndarray, relayed: np.ndarray) -> np.ndarray:
    """A site's own proxy relays nearly everyone. One forged header among honest visitors does
    not make an address a proxy."""
    known, which, browsers = np.unique(networks, return_inverse=True, return_counts=True)
    doubtful = np.bincount(which, relayed) > browsers / 2
    if 2 * doubtful.sum() < np.count_nonzero(known):
        return networks
    return np.where((doubtful & (browsers > HOUSEHOLD))[which], 0, networks)


def _guest_digests() -> dict[str, int]:
    """For each user's key, who they would be as a guest."""
    model = get_user_model()
    if (field := model.get_email_field_name()) not in {f.name for f in model._meta.fields}:
        return {}
    pages = db.pages(model._base_manager.all(), field)
    return {str(pk): identity.guest(email).digest for page in pages for pk, email in page if email}
