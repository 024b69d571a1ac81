"""The one way out to the network, for requests and for browsers alike.

A name is resolved once, and a socket is connected to an address from that answer. So a name
cannot give one address to the check and another to the connection.
"""

import os
from collections.abc import Sequence
from typing import Self

import trio
from attrs import evolve, frozen

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.network.addresses import is_public
from greenroom.effects._executors.network.urls import Url
from greenroom.effects._harness.rulings import Ruling
from greenroom.effects._options import checked_switch
from greenroom.effects._requests.hosts import Hosts, NetworkSetting, bracketed
from greenroom.effects._tools.errors import Blocked

CONNECT_SECONDS = 15

_MAX_ADDRESSES = 8
_HEAD_START_SECONDS = 0.25


@frozen
class Gate:
    """Lets connections through to `hosts`. Only those `named` may have private addresses.

    `named` is the executor's own list. Were it the narrowed one, a request could gain a private
    host by "narrowing" a wildcard to it.
    """

    hosts: Hosts
    named: Hosts
    allow_private: bool

    @classmethod
    def of(cls, allow: NetworkSetting, allow_private: bool) -> Self:
        """From an executor's settings. Raises ValueError."""
        hosts = Hosts.of(allow)
        return cls(hosts, hosts, checked_switch("allow_private", allow_private))

    def narrowed(self, hosts: Hosts) -> Self:
        """This gate, open only to what `hosts` allows too."""
        return evolve(self, hosts=self.hosts.narrowed(hosts))

    def is_within(self, other: "Gate") -> bool:
        """Whether this is `other`, or `other` narrowed."""
        return self.narrowed(other.hosts) == self == evolve(other, hosts=self.hosts)

    def check(self, host: str, port: int) -> None:
        """Raise `Blocked` unless the lists allow it. Nothing is looked up."""
        if self.hosts.allows_none:
            raise Blocked("the network may not be used.")
        if not self.hosts.allows(host, port):
            raise Blocked(f"{bracketed(host)}:{port} is not an allowed host ({self.hosts}).")

    def ruling_on(self, url: str) -> Ruling:
        """A denial if `check` would refuse, so that nobody is asked to approve in vain."""
        origin = Url.parse(url).origin
        try:
            self.check(origin.host, origin.port)
        except Blocked as refusal:
            return Ruling.deny(str(refusal))
        return Ruling.allow()

    def may_be_private(self, host: str, port: int) -> bool:
        """Whether it may be reached at an address that is not public."""
        return self.allow_private or self.named.names(host, port)

    async def connect(self, host: str, port: int) -> trio.SocketStream:
        """Connect to a canonical host. Raises `Blocked`, or `ToolError` if it is unreachable."""
        self.check(host, port)
        try:
            with trio.fail_after(CONNECT_SECONDS):
                answers = await trio.socket.getaddrinfo(host, port, type=trio.socket.SOCK_STREAM)
                addresses = self.usable(host, port, [str(answer[4][0]) for answer in answers])
                return await _connect_to_first(addresses, port)
        except trio.TooSlowError:
            reason = f"no answer in {CONNECT_SECONDS} seconds"
        except trio.socket.gaierror:
            reason = "the name was not found"
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else "no address answered"
        message = f"cannot connect to {bracketed(host)}:{port} ({reason})."
        raise failure(message)

    def usable(self, host: str, port: int, addresses: Sequence[str]) -> Sequence[str]:
        """Those of a host's addresses that may be connected to. Raises `Blocked` if none may."""
        if self.may_be_private(host, port):
            return addresses
        if public := [address for address in addresses if is_public(address)]:
            return public
        raise Blocked(
            f"{host} is not on the public internet. "
            "It is reached only if allow= lists it by name, or with allow_private=True."
        )


async def _connect_to_first(addresses: Sequence[str], port: int) -> trio.SocketStream:
    """Give each address a head start on the next, so that a dead one costs little (RFC 8305)."""
    connected: list[trio.SocketStream] = []
    failures: list[OSError] = []

    async def attempt(address: str, failed: trio.Event) -> None:
        try:
            connected.append(await _connect(address, port))
            nursery.cancel_scope.cancel()
        except OSError as error:
            failures.append(error)
            failed.set()

    try:
        async with trio.open_nursery() as nursery:
            for address in addresses[:_MAX_ADDRESSES]:
                failed = trio.Event()
                nursery.start_soon(attempt, address, failed)
                with trio.move_on_after(_HEAD_START_SECONDS):
                    await failed.wait()
        if not connected:
            raise failures[0] if failures else OSError()
        return connected.pop(0)
    finally:
        for stream in connected:
            stream.socket.close()


async def _connect(address: str, port: int) -> trio.SocketStream:
    family = trio.socket.AF_INET6 if ":" in address else trio.socket.AF_INET
    socket = trio.socket.socket(family, trio.socket.SOCK_STREAM)
    try:
        await socket.connect((address, port))
        return trio.SocketStream(socket)
    except BaseException:
        socket.close()
        raise
