"""Keeps a site from steering the crawler to private addresses."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp import ThreadedResolver
from aiohttp.abc import ResolveResult

from siteanalysis import urls

# IPv6 addresses that stand for the IPv4 address in their last 32 bits.
_EMBEDDING = (ip_network("64:ff9b::/96"), ip_network("::ffff:0:0/96"), ip_network("::/96"))


class PrivateAddressError(Exception):
    """A request would have gone to an address that is neither public nor trusted."""


def is_private(host: str) -> bool:
    """Whether a host is known, without asking DNS, not to be on the public internet."""
    if (address := _address(host)) is None:
        return is_loopback(host)
    if isinstance(address, IPv6Address) and address.is_site_local:
        return True
    return not address.is_global or address.is_multicast


def is_loopback(host: str) -> bool:
    """Whether a host names this machine."""
    address = _address(host)
    return address.is_loopback if address else f".{host}".rstrip(".").endswith(".localhost")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    if isinstance(address, IPv4Address) or address.is_loopback:
        return address
    if any(address in network for network in _EMBEDDING):
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.sixtofour or address


class Guard(ThreadedResolver):
    """The trusted addresses, and a resolver that gives out no private address for any other.

    aiohttp skips the resolver for IP literals and behind a proxy, so `check` is called before each request too.
    """

    def __init__(self) -> None:
        super().__init__()
        self._trusted: set[tuple[str, int]] = set()

    def trust(self, origin: str) -> None:
        """Allow this host and port, even if private. Ports 80 and 443 go together."""
        host, port = urls.host_and_port(origin)
        self._trusted.update((host, each) for each in ((80, 443) if port in (80, 443) else (port,)))

    def refusal(self, origin: str) -> str | None:
        """Why an origin may not be requested, if that is plain without asking DNS."""
        host, port = urls.host_and_port(origin)
        return _message(host, port) if (host, port) not in self._trusted and is_private(host) else None

    async def check(self, origin: str, *, proxied: bool) -> None:
        """Raise PrivateAddressError unless the origin may be requested."""
        host, port = urls.host_and_port(origin)
        if (host, port) not in self._trusted and (is_private(host) or (proxied and await self.is_private(origin))):
            raise PrivateAddressError(_message(host, port))

    async def is_private(self, origin: str) -> bool:
        """Whether an origin is private by its name or by what DNS says. A name that only a proxy knows is not."""
        host, port = urls.host_and_port(origin)
        try:
            return is_private(host) or any(
                is_private(each["host"]) for each in await super().resolve(host, port, socket.AF_UNSPEC)
            )
        except (OSError, UnicodeError):
            return False

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        results = await super().resolve(host, port, family)
        if (host, port) not in self._trusted and any(is_private(each["host"]) for each in results):
            raise PrivateAddressError(_message(host, port))
        return results


def _message(host: str, port: int) -> str:
    name = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return f"{name} is a private address; pass allow_hosts=['{name}'] to request it"
