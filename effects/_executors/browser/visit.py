"""What one run has in the browser: a context, and the proxy that confines it."""

import trio

from greenroom.effects._executors.browser.actions import NotOpened, View, act
from greenroom.effects._executors.browser.process import ANSWER_SECONDS, Process
from greenroom.effects._executors.browser.proxy import Proxy
from greenroom.effects._executors.browser.requests import Browser
from greenroom.effects._executors.browser.windows import Windows
from greenroom.effects._executors.network.gate import Gate
from greenroom.effects._executors.network.urls import Url
from greenroom.effects._requests.hosts import bracketed
from greenroom.effects._tools.errors import Blocked, ToolError
from greenroom.supervision import cleanup_scope


class Visit:
    """The backend runs `live`, and the run's effects call the rest. Its `gate` never changes."""

    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self._proxy = Proxy(gate)
        self._opened: tuple[Process, Windows] | None = None
        self._failure = "the browser stopped. Open the page again."
        self._settled = trio.Event()
        self._serving = trio.CancelScope()
        self._ended = trio.Event()

    @property
    def is_over(self) -> bool:
        """Whether it can perform nothing more."""
        has_lost_browser = self._opened is not None and self._opened[0].gone.is_set()
        return has_lost_browser or self._serving.cancel_called

    async def live(self, process: Process) -> None:
        """Hold the context open, until `close` or a cancel."""
        try:
            (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
            # The port stays ours while the context lives, or another's proxy might get it.
            with listener.socket:
                await self._hold_context(process, listener)
        except OSError as error:
            self._failure = f"the browser's proxy cannot listen ({error.strerror})."
        finally:
            self.end(self._failure)

    def end(self, reason: str) -> None:
        """Note that nothing of it is open, and tell whoever waits why."""
        self._failure = reason
        self._serving.cancel()
        self._settled.set()
        self._ended.set()

    async def act(self, request: Browser) -> View:
        """Perform one action. Raises `ToolError`."""
        await self._settled.wait()
        if self._opened is None or self.is_over:
            raise ToolError(self._failure, nothing_happened=True)
        process, windows = self._opened
        try:
            return await process.thread.call(act, windows, request)
        except NotOpened as failure:
            raise self._cause_of(failure) from None

    def take_blocked(self) -> list[str]:
        """The hosts that its pages were kept from, since this was last called."""
        failures, self._proxy.failures = self._proxy.failures, {}
        blocked = [place for place, failure in failures.items() if isinstance(failure, Blocked)]
        return sorted(f"{bracketed(host)}:{port}" for host, port in blocked)

    async def close(self) -> None:
        """Cut its connections at once, and wait until its pages have gone. A cancel waits too."""
        self._serving.cancel()
        if self._opened is not None:
            with cleanup_scope(ANSWER_SECONDS):
                await self._ended.wait()

    async def _hold_context(self, process: Process, listener: trio.SocketListener) -> None:
        windows = await process.ask(process.driver.open_context, listener.socket.getsockname()[1])
        if windows is None:
            return
        self._opened = (process, windows)
        self._settled.set()
        with self._serving:
            await self._proxy.serve(listener)
        # A cancel skips this. It comes only when the whole browser is about to go.
        await process.ask(windows.close)

    def _cause_of(self, failure: NotOpened) -> ToolError:
        """Chromium knows only that the proxy said no."""
        try:
            origin = Url.parse(failure.url).origin
        except ValueError:
            return failure
        return self._proxy.failures.pop((origin.host, origin.port), failure)
