"""What a model reads of a response."""

from collections.abc import Sequence
from contextlib import suppress

from greenroom.effects._executors.network.bodies import Body, as_text, decompress
from greenroom.effects._executors.network.redirects import Arrival
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import ToolOutput
from greenroom.kernel import Image

# The rest cost tokens, and some are as good as a password.
_SHOWN_HEADERS = (
    "content-type",
    "content-length",
    "content-range",
    "location",
    "link",
    "etag",
    "last-modified",
    "retry-after",
    "allow",
)


def report(arrival: Arrival, max_bytes: int, outlet: Outlet) -> ToolOutput:
    """The status, some headers and the body, without `outlet`'s secrets. This blocks."""
    response = arrival.response
    content_type = response.headers.get("content-type", "")
    body = decompress(response, max_bytes)
    lines = [f"{response.status} {response.reason}".rstrip(), f"url: {arrival.url}"]
    lines += [f"{name}: {each}" for name in _SHOWN_HEADERS if (each := response.headers.get(name))]
    # Notes go before the body, whose end may be cut off.
    if arrival.not_followed:
        lines.append(f"[The redirect was not followed: {arrival.not_followed}]")
    if body.shortfall:
        lines.append(f"[The body is incomplete: {body.shortfall}.]")
    images = _images(body) if content_type.lower().startswith("image/") else ()
    text = as_text(body, content_type)
    if text:
        lines += ["", outlet.mend_cut(text) if body.shortfall else text]
    elif body.content and not images:
        lines.append(f"[{len(body.content):,} bytes of binary data are not shown.]")
    whole = outlet.redact("\n".join(lines))
    page = outlet.text(whole)
    metadata = {
        "status": response.status,
        "url": str(arrival.url),
        "content_type": content_type,
        "bytes": len(body.content),
        "truncated": bool(body.shortfall) or page != whole,
    }
    return ToolOutput(page, images=images, metadata=outlet.redact_json(metadata))


def _images(body: Body) -> Sequence[Image]:
    """None of a kind that models cannot read, or cut short, since a provider would refuse it."""
    with suppress(ValueError):
        return [] if body.shortfall else [Image.from_bytes(body.content)]
    return []
