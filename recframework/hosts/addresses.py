"""The network address that a request came from."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any, NamedTuple

from recframework.conf import setting
from recframework.core.keys import digest
from recframework.hosts.hashing import keyed_hash

# No request from the internet comes straight from one of these.
INTERNAL = [
    ip_network(block)
    for block in (
        *("10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.168.0.0/16", "::1/128", "fc00::/7", "fe80::/10"),
    )
]


class Network(NamedTuple):
    """What we keep of an anonymous visitor's address."""

    digest: int
    relayed: bool  # the address may be that of a proxy, which many visitors share


def address(request: Any) -> str:
    """The caller's address. Only the proxies that the site has declared are believed about it."""
    return _household(_hops(request)[-1])


def network(request: Any) -> Network:
    """An internal address is the site's own proxy, declared or not, so we look past it."""
    hops = _hops(request)
    while len(hops) > 1 and _is_internal(hops[-1]):
        hops.pop()
    undeclared = len(hops) > 1 and not setting("PROXIES")
    return Network(digest(keyed_hash(_household(hops[-1]))), undeclared or _is_internal(hops[-1]))


def _hops(request: Any) -> list[str]:
    """From the alleged client to the last address before the declared proxies."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR")
    hops = [*(forwarded.split(",") if forwarded else []), request.META.get("REMOTE_ADDR", "")]
    return [hop.strip() for hop in hops[: max(len(hops) - setting("PROXIES"), 1)]]


def _parsed(hop: str) -> IPv4Address | IPv6Address | None:
    for text in (hop, hop.rpartition(":")[0].strip("[]")):  # some proxies add the port
        try:
            found = ip_address(text)
        except ValueError:
            continue
        return getattr(found, "ipv4_mapped", None) or found
    return None


def _household(hop: str) -> str:
    """One household holds a whole /64."""
    if isinstance(found := _parsed(hop), IPv6Address):
        return str(ip_network((int(found), 64), strict=False))
    return str(found or hop)


def _is_internal(hop: str) -> bool:
    """A Unix socket has no address."""
    found = _parsed(hop)
    return found is None or any(found in block for block in INTERNAL)
