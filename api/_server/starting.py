"""The one way in which a request starts a run."""

import base64
from collections.abc import Iterable
from typing import Unpack

from greenroom._http.errors import refusing_bad_values
from greenroom._server.exchange import Exchange
from greenroom._server.receipts import once
from greenroom.actors._runtime.run import Run
from greenroom.actors._runtime.session import RunOptions
from greenroom.kernel import Image


async def start_run(
    exchange: Exchange,
    agent: str | None,
    session_id: str | None,
    prompt: str,
    **options: Unpack[RunOptions],
) -> Run:
    """The new run, or the one that an earlier request with the same key has started."""
    started: Run | None = None

    async def start(token: str | None) -> str:
        nonlocal started
        # A retry must come to the same session, or the key would not find its run.
        new_id = token and f"session_{token[:24]}"
        session = exchange.session(agent, session_id or new_id)
        options["key"] = token
        started = await exchange.runs.start(exchange.runtime.tenant, session, prompt, **options)
        return started.id

    run_id = await once(exchange, "start", start)
    return started or await exchange.runtime.get_run(run_id)


def images_at(urls: Iterable[str]) -> list[Image]:
    """Nothing is fetched here. Raises `HttpError`."""
    with refusing_bad_values():
        return [_image_at(url) for url in urls]


def _image_at(url: str) -> Image:
    if not url.startswith("data:"):
        if not url.startswith(("https://", "http://")):
            raise ValueError("An image is a data:, http: or https: URL.")
        return Image.from_url(url)
    try:
        data = base64.b64decode(url.partition(";base64,")[2], validate=True)
    except ValueError:
        raise ValueError("Write an image as data:image/png;base64, and then its data.") from None
    return Image.from_bytes(data)
