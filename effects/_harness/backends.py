"""What executors keep open between effects: a connection, a browser, a server's process."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextvars import copy_context
from typing import TypeVar, cast

from greenroom.effects._host import Host
from greenroom.effects._tools.errors import ToolError
from greenroom.supervision import Pool, cleanup_scope

_logger = logging.getLogger("greenroom.tools")

_MAX_BACKENDS = 1024
_END_RUN_SECONDS = 10


class Backend(ABC):
    """One supervised task owns it, for the life of a runtime. Effects only send it messages."""

    name: str
    keeps_state = False
    """Whether a run would lose something, such as an open page, to an early `end_run`."""

    @abstractmethod
    async def serve(self) -> None:
        """Hold it open until cancelled. After a crash this is called again, a few times."""

    def give_up(self, crash: Exception) -> None:  # noqa: B027
        """It has run out of restarts: fail whoever waits for it. The next use makes a new one."""

    async def end_run(self, run_id: str) -> None:  # noqa: B027
        """Close whatever was opened for a run that used it."""


B = TypeVar("B", bound=Backend)


class Backends:
    """The backends of one runtime. Each starts when it is first needed, as a member of `pool`."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.pool = Pool("backends")
        self._by_key: dict[Hashable, Backend] = {}
        self._used_by: dict[str, dict[Backend, None]] = {}
        # A backend serves everyone, so it must not see the variables of its first caller.
        self._neutral_variables = copy_context()

    def get(self, key: Hashable, make: Callable[[], B], *, run_id: str | None = None) -> B:
        """The backend for `key`. It is told when the run `run_id` ends."""
        if key not in self._by_key:
            self._start(key, make)
        backend = self._by_key[key]
        if run_id is not None:
            self._used_by.setdefault(run_id, {})[backend] = None
        return cast(B, backend)

    def were_used_by(self, run_id: str) -> bool:
        """Whether `end_run` has anything to do."""
        return run_id in self._used_by

    def keep_state_of(self, run_id: str) -> bool:
        """Whether one keeps something for the run that cannot be stored."""
        return any(backend.keeps_state for backend in self._used_by.get(run_id, ()))

    async def end_run(self, run_id: str) -> None:
        """Have those that a run used close what was its own. This goes on through a cancel."""
        for backend in self._used_by.pop(run_id, ()):
            with cleanup_scope(_END_RUN_SECONDS):
                try:
                    await backend.end_run(run_id)
                except Exception:
                    _logger.exception("%s could not clean up after %s", backend.name, run_id)

    def _start(self, key: Hashable, make: Callable[[], Backend]) -> None:
        if len(self._by_key) >= _MAX_BACKENDS:
            message = f"This runtime has its limit of {_MAX_BACKENDS} servers and browsers open."
            raise ToolError(message, nothing_happened=True)
        backend = make()

        def forget(crash: Exception) -> None:
            del self._by_key[key]
            backend.give_up(crash)

        self._neutral_variables.run(
            lambda: self.pool.start_soon(backend.name, backend.serve, on_give_up=forget)
        )
        self._by_key[key] = backend
