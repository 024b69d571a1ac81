"""The scripted model and the tool that every peer runs."""

import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeAlias

Session: TypeAlias = Callable[[str], Awaitable[str]]
"""Runs a new session with the given id to its end, and returns the last reply."""

_PARKED_SECONDS = 3600.0


def client_options(url: str) -> dict[str, object]:
    """For OpenAI's client. By default it gives up connecting after 5 s, which a busy loop takes."""
    return {"base_url": url, "api_key": "none", "timeout": 600}


class AddCall(NamedTuple):
    id: str
    arguments: dict[str, int]


class Workload:
    """A model that counts to `turns` with `add`, and the tallies that show a peer ran it."""

    system = "You are a calculator. Use the add tool."

    def __init__(
        self, sleep: Callable[[float], Awaitable[None]], *, longest: int, url: str | None = None
    ) -> None:
        self.url = url  # Of a provider that answers in place of `model`.
        self.limit = longest + 10  # For the peers' own limits on turns.
        self._sleep = sleep
        self.reset(0)

        # Not a method, which some peers cannot take as a tool.
        async def add(a: int, b: int) -> int:
            """Add two integers."""
            self.tool_calls += 1
            return a + b

        self.add = add

    def reset(self, turns: int, *, parked: bool = False) -> None:
        """Start the tallies again. While `parked`, the model keeps every caller waiting."""
        self.turns, self.parked = turns, parked
        self.prompt = " ".join(["add"] * turns) if self.url else "Count."
        self.gate: Callable[[], Awaitable[None]] | None = None  # What first calls wait for.
        self.tool_calls = self.model_calls = self.in_model = 0
        self.cancellers: list[Callable[[], object]] = []
        # The process's CPU time at the latest first and last model calls of a session.
        self.first_call_at = self.last_call_at = 0.0

    def on_cancel(self, callback: Callable[[], object]) -> None:
        """Register the peer's own way to cancel one session."""
        if self.parked:
            self.cancellers.append(callback)

    async def model(self, last_result: str | int) -> AddCall | None:
        """The call that follows the last tool result (0 at first), or None for "done"."""
        count = int(last_result)
        self.model_calls += 1
        self.in_model += 1
        try:
            if self.gate and count == 0:
                await self.gate()
            else:
                await self._sleep(_PARKED_SECONDS if self.parked else 0)
        finally:
            self.in_model -= 1
        if count == 0:
            self.first_call_at = time.process_time()
        if count < self.turns:
            return AddCall(f"call_{count}", {"a": count, "b": 1})
        self.last_call_at = time.process_time()
        return None
