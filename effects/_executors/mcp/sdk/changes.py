"""Knows whether a server's list of tools may be out of date."""

from contextlib import suppress

import trio
from mcp import MCPError
from mcp.client import Client, ClientSession, MCPMessage
from mcp.client.subscriptions import SubscriptionLost

_ACKNOWLEDGE_SECONDS = 5


class Changes:
    """Counts the reasons to list again. A listing covers those that came before it began.

    `announced` is the count at the last that the server gave itself; `latest` includes guesses.
    """

    def __init__(self) -> None:
        self.latest = self.announced = 1
        self.covered = 0
        self._should_subscribe = True

    def suspect(self) -> None:
        """The list may have changed, with the notification still on its way."""
        self.latest += 1

    def announce(self) -> None:
        """The list cannot be relied on any more."""
        self.suspect()
        self.announced = self.latest

    def notice(self, message: MCPMessage[ClientSession]) -> MCPMessage[ClientSession]:
        """A filter, since unlike a handler it sees a notification before any later result."""
        if message.method == "notifications/tools/list_changed":
            self.announce()
        return message

    async def subscribe(self, client: Client, nursery: trio.Nursery) -> None:
        """Since protocol 2026-07-28, a server notifies only those who keep a request open."""
        if self._should_subscribe and client.session.discover_result and announces_changes(client):
            with trio.move_on_after(_ACKNOWLEDGE_SECONDS) as scope, suppress(*_ENDINGS):
                await nursery.start(self._listen, client)
            if scope.cancelled_caught:
                self._should_subscribe = False

    async def _listen(self, client: Client, *, task_status: trio.TaskStatus[None]) -> None:
        async with client.listen(tools_list_changed=True) as events:
            self._should_subscribe = False
            task_status.started()
            with suppress(*_ENDINGS):
                async for _ in events:
                    pass  # `notice` has seen it.
        # The next listing subscribes again, and finds what was missed in between.
        self._should_subscribe = True
        self.announce()


_ENDINGS = (MCPError, SubscriptionLost)


def announces_changes(client: Client) -> bool:
    """Whether the server has said that its list can change."""
    tools = client.server_capabilities.tools
    return bool(tools and tools.list_changed)
