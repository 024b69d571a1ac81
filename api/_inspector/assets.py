"""The files of the page. They hold nothing of any store, so they need no credentials."""

from functools import cache
from importlib.resources import files

from starlette.responses import Response

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": _POLICY,
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@cache
def read_assets() -> dict[str, bytes]:
    """Each by its name."""
    chart = [files("greenroom._timeline") / name for name in ("chart.css", "chart.js")]
    own = (files("greenroom._inspector") / "static").iterdir()
    return {file.name: file.read_bytes() for file in (*own, *chart) if _suffix(file.name) in _TYPES}


def asset_response(name: str) -> Response:
    """For one of those names."""
    return Response(read_assets()[name], headers=_HEADERS, media_type=_TYPES[_suffix(name)])


def _suffix(name: str) -> str:
    return name.rpartition(".")[2]
