"""How a command listens for HTTP."""

import functools
import socket
from typing import TYPE_CHECKING

import click
from attrs import field, frozen

from greenroom._cli.failures import Failure, refusing_bad_values

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from greenroom._http.gate import Authenticate, Gate


@frozen(kw_only=True)
class Listening:
    """Where a command listens, and for whom."""

    host: str
    port: int
    token: str | None = field(repr=False)
    hosts: tuple[str, ...]
    origins: tuple[str, ...]

    def gate(self, authenticate: "Authenticate | None" = None) -> "Gate":
        """Callers are known by `authenticate` or by the token. Only loopback may go without."""
        from greenroom._http.gate import Gate, bearer_token, is_loopback

        if authenticate is not None and self.token is not None:
            raise Failure("The file has an authenticate function, so a token would go unused.")
        if authenticate is None and self.token is None and not is_loopback(self.host):
            raise Failure(
                f"Other machines can reach {self.host or 'every address'}, so it needs a token. "
                "Set GREENROOM_TOKEN to a long random string."
            )
        with refusing_bad_values():
            authenticate = authenticate if self.token is None else bearer_token(self.token)
            return Gate(authenticate, hosts=self.hosts, origins=self.origins)

    def bind(self) -> socket.socket:
        """Take the port."""
        from greenroom._http.listening import bind

        try:
            return bind(self.host, self.port)
        except (OSError, TypeError) as error:
            problem = f"Cannot listen on {self.host}, port {self.port}: {error}"
            raise Failure(f"{problem}. Give another --host or --port.") from None


async def serve_until_signalled(app: "ASGIApp", listener: socket.socket) -> None:
    """Print the address, serve, and drain on SIGTERM or Ctrl-C."""
    from greenroom._http.listening import listen, url_of
    from greenroom._http.waiting import wait_signalled

    announce = functools.partial(click.echo, f"Listening on {url_of(listener)}")
    await listen(app, listener, until=lambda: wait_signalled(ready=announce))
