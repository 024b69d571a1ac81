"""Playwright and its one Chromium. All of this runs in the asyncio thread."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from greenroom.effects._executors.browser.launching import (
    FLAGS,
    NO_BYPASS,
    can_be_sandboxed,
    furnish,
)
from greenroom.effects._executors.browser.windows import Windows
from greenroom.effects._executors.process_groups import signal_group

if TYPE_CHECKING:
    from playwright.async_api import Browser, CDPSession, Playwright

_LAUNCH_SECONDS = 30
_GRACE_SECONDS = 3
# The flags already keep WebRTC off the network. Without it, a page cannot even ask for a route.
_REMOVE_WEBRTC = "delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection;"


class Driver:
    """Is started, launched and stopped, in that order. Stopping undoes as much as was done."""

    _playwright: "Playwright"
    _browser: "Browser"
    _devtools: "CDPSession"

    def __init__(self) -> None:
        self._undo = AsyncExitStack()

    async def start(self) -> None:
        """Start playwright's own process. A cancel would lose track of it."""
        from playwright.async_api import async_playwright

        self._home = Path(self._undo.enter_context(_scratch_folder()))
        self._playwright = await self._undo.enter_async_context(async_playwright())

    async def launch(self, executable: str, on_gone: Callable[[], None]) -> None:
        """Start Chromium. `on_gone` is called when it exits, for whatever reason."""
        self._browser = await self._playwright.chromium.launch(
            executable_path=executable,
            args=FLAGS,
            env={**furnish(self._home)},
            chromium_sandbox=can_be_sandboxed(),
            timeout=_LAUNCH_SECONDS * 1000,
            # Signals are for the host's program, which closes the runtime in its own time.
            handle_sigint=False,
            handle_sigterm=False,
        )
        self._browser.on("disconnected", lambda _: on_gone())
        self._devtools = await self._browser.new_browser_cdp_session()
        processes = (await self._devtools.send("SystemInfo.getProcessInfo"))["processInfo"]
        pid = next(process["id"] for process in processes if process["type"] == "browser")
        self._undo.push_async_callback(self._close_browser, os.getpgid(pid))

    async def open_context(self, proxy_port: int) -> Windows:
        """A context that shares nothing with any other, and connects only through its proxy."""
        context = await self._browser.new_context(
            proxy={"server": f"socks5://127.0.0.1:{proxy_port}", "bypass": NO_BYPASS},
            viewport={"width": 1280, "height": 800},
            accept_downloads=False,
        )
        await context.add_init_script(_REMOVE_WEBRTC)
        return Windows(context, self._devtools)

    async def ping(self) -> None:
        """Raise if either process has gone."""
        await self._devtools.send("Browser.getVersion")

    async def stop(self) -> None:
        """End both processes, and remove their files."""
        await self._undo.aclose()

    async def _close_browser(self, group: int) -> None:
        with suppress(Exception):
            await asyncio.wait_for(self._browser.close(), _GRACE_SECONDS)
        # Playwright gives it a group of its own, whose members may outlive it or hang.
        if group != os.getpgrp():
            signal_group(group, signal.SIGKILL)


def _scratch_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="greenroom-browser-", ignore_cleanup_errors=True)
