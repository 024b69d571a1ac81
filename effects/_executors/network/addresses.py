"""Tells the public internet from this machine and the networks around it."""

from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# Clouds serve a machine's own settings here, and not every version of Python knows it.
_INTERNAL = (IPv4Network("192.0.0.0/24"), IPv4Network("168.63.129.16/32"))


def is_public(address: str) -> bool:
    """Whether an IP address is one machine on the public internet."""
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        inner = _ipv4_inside(parsed)
        if inner is None:
            return parsed in _GLOBAL_UNICAST and parsed.is_global
        parsed = inner
    is_internal = any(parsed in network for network in _INTERNAL)
    return parsed.is_global and not parsed.is_multicast and not is_internal


def _ipv4_inside(address: IPv6Address) -> IPv4Address | None:
    """Where packets end up, if the address only wraps an IPv4 one."""
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour
