"""Agents over HTTP, as an ASGI app. It needs the extra `server`."""

from greenroom.effects._extras import load_extra as _load_extra

try:
    _load_extra("server", "anyio", "starlette")
except ImportError as error:
    raise ImportError(f"greenroom.server {error}") from None

from greenroom._http.identity import Identity
from greenroom._server.server import Server

__all__ = ["Identity", "Server"]
