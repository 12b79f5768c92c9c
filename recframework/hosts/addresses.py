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


def client(request: Any) -> str:
    """The caller's address, as far as the site's own proxies vouch for it."""
    return _household(_hops(request)[-1])


def alleged(request: Any) -> str:
    """The address that the nearest unknown proxy, or the caller, says it is for."""
    return _household(_hops(request)[-2:][0])


def is_relayed(request: Any) -> bool:
    """Whether that address may be a proxy's, which many visitors share."""
    hops = _hops(request)
    return (len(hops) > 1 and not setting("PROXIES")) or _is_internal(hops[-1])


def network(request: Any) -> Network:
    return Network(digest(keyed_hash(client(request))), is_relayed(request))


def _hops(request: Any) -> list[str]:
    """From the alleged client to the last address before the site's proxies. An internal address
    is one of those, declared or not."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR")
    hops = [*(forwarded.split(",") if forwarded else []), request.META.get("REMOTE_ADDR", "")]
    hops = [hop.strip() for hop in hops[: max(len(hops) - setting("PROXIES"), 1)]]
    while len(hops) > 1 and _is_internal(hops[-1]):
        hops.pop()
    return hops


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
