"""Opens a link, and explains why when it cannot."""

import math
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.metadata import version
from typing import NoReturn

import trio
from attrs import Factory, define
from mcp import types
from mcp.client import Client, NotificationFilter

from greenroom.effects._executors.mcp.addresses import Endpoint, Program
from greenroom.effects._executors.mcp.catalog import Catalog
from greenroom.effects._executors.mcp.errors import Unreachable
from greenroom.effects._executors.mcp.sdk.changes import Changes
from greenroom.effects._executors.mcp.sdk.failures import describe
from greenroom.effects._executors.mcp.sdk.http import open_http
from greenroom.effects._executors.mcp.sdk.link import Link
from greenroom.effects._executors.mcp.sdk.listing import drop_malformed_tools
from greenroom.effects._executors.mcp.sdk.loss import Loss
from greenroom.effects._executors.mcp.sdk.stdio import open_stdio
from greenroom.effects._executors.mcp.settings import Settings
from greenroom.effects._groups import first_leaf
from greenroom.effects._host import Host

_CLIENT = types.Implementation(name="greenroom", version=version("greenroom"))


async def hold_link(
    settings: Settings, catalog: Catalog, host: Host, use: Callable[[Link], Awaitable[None]]
) -> NoReturn:
    """Connect, list the tools and await `use`, which returns when the link is lost.

    Raises `Unreachable`, then or if no link can be made. Nothing is left running.
    """
    attempt = _Attempt(settings, catalog, host, use)
    await attempt.run("auto")
    if attempt.ended_in_handshake:
        # Some older servers exit if their first message is the newer protocol's.
        attempt = _Attempt(settings, catalog, host, use)
        await attempt.run("legacy")
    raise Unreachable(attempt.explanation())


@define(eq=False)
class _Attempt:
    _settings: Settings
    _catalog: Catalog
    _host: Host
    _use: Callable[[Link], Awaitable[None]]
    _loss: Loss = Factory(Loss)
    _has_shaken_hands: bool = False
    ended_in_handshake: bool = False

    async def run(self, mode: str) -> None:
        seconds = self._settings.connect_timeout
        try:
            with trio.move_on_after(seconds) as patience:
                await self._hold(mode, patience)
        except Exception as error:
            self.ended_in_handshake = bool(self._loss.reason) and not self._has_shaken_hands
            self._loss.declare(describe(first_leaf(error)))
        else:
            self._loss.declare(
                f"did not answer within {seconds:g} seconds. Check that it is an MCP server, "
                "or raise connect_timeout."
            )

    def explanation(self) -> str:
        reason, last_words = self._loss.reason, self._loss.last_words
        if isinstance(address := self._settings.address, Endpoint):
            return f"at {address.authority} {reason}"
        if self.ended_in_handshake:
            reason += " It never answered: check its command, env and cwd."
        return f"{reason} Its last output:\n{last_words}" if last_words else reason

    async def _hold(self, mode: str, patience: trio.CancelScope) -> None:
        settings, address, changes = self._settings, self._settings.address, Changes()
        async with (
            open_stdio(address, self._loss, settings.outlet, self._host)
            if isinstance(address, Program)
            else open_http(address, settings, self._host) as transport,
            Client(
                transport,
                mode=mode,
                client_info=_CLIENT,
                cache=None,
                validate_tool_results=False,
                middleware=[
                    NotificationFilter(changes.notice),
                    partial(drop_malformed_tools, settings),
                ],
            ) as client,
            trio.open_nursery() as nursery,
        ):
            self._has_shaken_hands = True
            link = Link(
                catalog=self._catalog,
                loss=self._loss,
                client=client,
                changes=changes,
                settings=settings,
                host=self._host,
                nursery=nursery,
            )
            await link.list_again()
            patience.deadline = math.inf
            await self._use(link)
            # What is left is to say goodbye, for which the SDK allows a cancelled task 5 seconds.
            patience.cancel()
