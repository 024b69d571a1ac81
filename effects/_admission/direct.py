"""The site of a call that is made without an agent."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import trio
from attrs import define, evolve, frozen

from greenroom.effects._admission.budgets import Purse
from greenroom.effects._admission.results import CallResult, code_of
from greenroom.effects._admission.site import Intent, Refused
from greenroom.effects._errors import GreenroomError
from greenroom.effects._harness.backends import Backends
from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._harness.settings import Rules
from greenroom.effects._hooks import Hooks
from greenroom.effects._host import Host
from greenroom.effects._idempotency.records import BeginKey, Claim, Replay, ending
from greenroom.effects._idempotency.stores import IdempotencyStore
from greenroom.effects._ledger.entries import intent_entry, keyed_digest, outcome_entry
from greenroom.effects._ledger.ledger import Ledger, LedgerClosed
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.writing import write_json
from greenroom.kernel import Image
from greenroom.supervision import cleanup_scope

_logger = logging.getLogger("greenroom.tools")

MAX_REPLAYED_OUTPUT_BYTES = 1024 * 1024

_SETTLING_SECONDS = 30


@frozen
class DeferredDeps:
    """Stands for deps that `build` makes, once the call has been admitted."""

    build: Callable[[], object]


@define(kw_only=True)
class DirectSite:
    """Writes to a ledger in memory, and to whichever store of keys the caller gave."""

    rules: Rules
    keys: IdempotencyStore | None
    purse: Purse | None
    backends: Backends
    ledger: Ledger
    hooks: Sequence[Hooks] = ()
    _tool: Tool
    _executors: Sequence[EffectExecutor]
    _context: Context[Any]
    _claim: Claim | None = None
    _has_room_for_outcome: bool = False

    @property
    def host(self) -> Host:
        """The real world."""
        return self.backends.host

    def executors(self) -> Sequence[EffectExecutor]:
        """The tool's own executor comes first."""
        return sorted(self._executors, key=lambda executor: self._tool not in executor.tools)

    def only_plans(self) -> bool:
        """Whether an executor offers the tool."""
        return any(self._tool in executor.tools for executor in self._executors)

    def permit(self, tool: Tool) -> None:
        """The caller decides how many calls run at once."""

    async def context(self) -> Context[Any]:
        """The one that was made for the call."""
        if isinstance(deps := self._context.deps, DeferredDeps):
            self._context = evolve(self._context, deps=await self.host.call_either(deps.build))
        return self._context

    async def record_intent(self, tool: Tool, intent: Intent) -> None:
        """Claim the key, and then enter the intent if the ledger has room for the outcome too."""
        await trio.lowlevel.checkpoint_if_cancelled()
        if intent.claim is not None:
            await self._begin(intent.claim)
        try:
            self.ledger._set_aside(1 if self._has_room_for_outcome else 2)
        except LedgerClosed as error:
            raise Refused("ledger_failed", f"The call was not started. {error}") from None
        self._has_room_for_outcome = True
        entry = intent_entry(
            tool.spec,
            self._context.effect_id,
            self.host.now_ms(),
            effect_kind=intent.effect_kind,
            digest=keyed_digest(self.ledger._key, intent.input_json),
        )
        self.ledger._fill(entry)

    async def _begin(self, claim: Claim) -> None:
        assert self.keys is not None
        # Noted first, since the write may land even if this wait is cancelled.
        self._claim = claim
        try:
            await self.keys._write(BeginKey(claim=claim, at_ms=self.keys._now_ms()))
        except StoreError:
            message = "The call was not started, because its key could not be stored."
            raise Refused("ledger_failed", message) from None
        await trio.lowlevel.checkpoint_if_cancelled()

    async def call(self, tool: Tool, function: partial[Any]) -> Any:
        """Run the tool's function."""
        return await self.host.call_tool(
            function, blocking=tool.blocking, runs_on=tool.terms.runs_on, run_id="", call_id=""
        )

    async def record_outcome(self, result: CallResult) -> None:
        """Enter the outcome and end the claim. No fault and no cancel here discards the result."""
        at_ms = self.host.now_ms()
        entry = outcome_entry(self._tool.spec, self._context.effect_id, at_ms, code_of(result))
        try:
            if not self._has_room_for_outcome:
                self.ledger._set_aside(1)
            self.ledger._fill(entry)
        except LedgerClosed as error:
            _logger.error("The outcome of %s is in no ledger. %s", self._tool.name, error)
        if self._claim is not None:
            await self._end(self._claim, result)

    async def _end(self, claim: Claim, result: CallResult) -> None:
        assert self.keys is not None
        replay = Replay(
            text=result.text,
            code=code_of(result),
            images=result.images,
            output_json=self._output_json(result),
        )
        end = ending(
            claim.token,
            self.keys._now_ms(),
            result.kind,
            replay,
            nothing_happened=result.nothing_happened,
        )
        with cleanup_scope(_SETTLING_SECONDS):
            try:
                await self.keys._write(end)
            except GreenroomError as error:
                _logger.error("The key of a call to %s is unsettled. %s", self._tool.name, error)

    def _output_json(self, result: CallResult) -> str | None:
        if not result.ok or isinstance(result.output, ToolOutput | Image):
            return None
        outlet = evolve(self.rules.outlet, text_bytes=MAX_REPLAYED_OUTPUT_BYTES)
        try:
            written = write_json(result.output, outlet)
        except Exception:
            return None  # The fault lies past the cut, where the output stage did not look.
        return written if len(written) <= MAX_REPLAYED_OUTPUT_BYTES else None
