"""Keeps a crawl of public sites away from private addresses."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.resolver import ThreadedResolver

from peafly.web.records import FetchError

_NAT64 = ip_network("64:ff9b::/96")
_IPV4_BITS = 2**32 - 1


class PrivateAddressError(FetchError):
    def __init__(self, hostname: str) -> None:
        super().__init__("private address", f"{hostname} is not on the public web; name it to crawl it")


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            address = IPv4Address(int(address) & _IPV4_BITS)
        elif address.is_site_local:
            return False
        else:
            address = address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not (address.is_multicast or address.is_reserved)


class AddressGuard(AbstractResolver):
    """Judges each host by its first DNS answer, and holds the connector's later answers to that."""

    def __init__(self) -> None:
        self._resolver = ThreadedResolver()
        self._public_answers: dict[str, frozenset[bool]] = {}

    async def admit(self, hostname: str, named: bool) -> None:
        """Raise PrivateAddressError unless the host may be asked, or OSError if it does not resolve."""
        if hostname not in self._public_answers:
            try:
                addresses = [str(ip_address(hostname))]
            except ValueError:
                addresses = [answer["host"] for answer in await self._look_up(hostname, 0)]
            self._public_answers.setdefault(hostname, frozenset(map(is_public, addresses)))
        if not named and False in self._public_answers[hostname]:
            raise PrivateAddressError(hostname)

    def expect_public(self, hostname: str) -> None:
        self._public_answers.setdefault(hostname, frozenset([True]))

    def found_public(self, hostname: str) -> bool:
        return True in self._public_answers.get(hostname, ())

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        answers = await self._look_up(host, port)
        # This is a private host that was admitted, or the user's proxy.
        if not self.found_public(host):
            return answers
        if public := [answer for answer in answers if is_public(answer["host"])]:
            return public
        raise FetchError("private address", f"{host} was public and no longer is; name it to crawl it")

    async def _look_up(self, hostname: str, port: int) -> list[ResolveResult]:
        try:
            return await self._resolver.resolve(hostname, port, socket.AF_UNSPEC)
        except UnicodeError as error:  # an empty or overlong label
            raise socket.gaierror(socket.EAI_NONAME, "not a valid host name") from error

    async def close(self) -> None:
        await self._resolver.close()
