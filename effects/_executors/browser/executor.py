"""The executor of `Browser` requests."""

import os
from collections.abc import Iterable
from functools import partial

from greenroom.effects._executors.browser.backend import BrowserBackend
from greenroom.effects._executors.browser.report import report
from greenroom.effects._executors.browser.requests import ACTIONS, Action, Browser
from greenroom.effects._executors.browser.tools import TOOLS
from greenroom.effects._executors.network.gate import Gate
from greenroom.effects._executors.options import checked_ask_before
from greenroom.effects._harness.executor import EffectExecutor, Work
from greenroom.effects._harness.rulings import Assessment
from greenroom.effects._options import checked_count
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._requests.confinement import Confinement
from greenroom.effects._requests.hosts import NetworkSetting
from greenroom.effects._seconds import checked_timeout
from greenroom.kernel import Risk

_MOST_CONTEXTS = 1024


class Chromium(EffectExecutor):
    """Performs `Browser` requests, and offers a model a tool for each action.

    A runtime starts one browser, on first use. Each run has a context of its own in it, which
    starts empty and is closed when the run ends. This needs the extra `browser`.

    Args:
        allow: A list of hosts, or "allow" for the whole public internet. It holds for every
            connection that a page makes.
        allow_private: Whether hosts that `allow` does not list by name may have loopback,
            private or link-local addresses.
        ask_before: The actions whose risk is high, so that they wait for approval.
        executable: The browser's path or name, if it is not a Chromium or Chrome on PATH.
        max_contexts: The most runs that have a page open at once. Others are refused.
        timeout: The most seconds for an action, starting the browser included.
    """

    kinds = (Browser,)
    tools = TOOLS

    def __init__(
        self,
        *,
        allow: NetworkSetting,
        allow_private: bool = False,
        ask_before: Iterable[Action] = (),
        executable: str | os.PathLike[str] | None = None,
        max_contexts: int = 16,
        timeout: float = 60.0,
    ) -> None:
        self._gate = Gate.of(allow, allow_private)
        self._ask_before = checked_ask_before(ask_before, ACTIONS)
        self._executable = None if executable is None else os.fspath(executable)
        self._max_contexts = checked_count("max_contexts", max_contexts, most=_MOST_CONTEXTS)
        self.confinement = Confinement(network=self._gate.hosts)
        self.timeout = checked_timeout("timeout", timeout)

    def __repr__(self) -> str:
        return f"<Chromium: {self._gate.hosts}>"

    def assess(self, request: Browser, confinement: Confinement) -> Assessment:
        """The action decides the risk, and the lists whether a URL may be opened at all."""
        risk = Risk.HIGH if request.action in self._ask_before else Risk.MEDIUM
        if request.url is None:
            return Assessment(risk)
        return Assessment(risk, self._gate.narrowed(confinement.network).ruling_on(request.url))

    async def perform(self, request: Browser, work: Work) -> ToolOutput:
        """If this is cancelled the run's context is closed, and with it the page."""
        browser = work.backend(
            (BrowserBackend, self._executable), partial(BrowserBackend, self._executable, work.host)
        )
        view, blocked = await browser.act(
            request,
            self._gate.narrowed(work.confinement.network),
            run_id=work.context.run_id,
            max_contexts=self._max_contexts,
        )
        return report(view, blocked, request.offset, work.outlet)
