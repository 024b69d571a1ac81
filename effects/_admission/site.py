"""What admission is asked, and what it needs from the place where a call runs."""

from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any, Protocol

from attrs import frozen

from greenroom.effects._admission.budgets import Purse
from greenroom.effects._errors import GreenroomError
from greenroom.effects._harness.backends import Backends
from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._harness.settings import Rules
from greenroom.effects._hooks import Hooks
from greenroom.effects._host import Host
from greenroom.effects._idempotency.records import Claim
from greenroom.effects._idempotency.stores import IdempotencyStore
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import Tool
from greenroom.kernel import Constraint, Grant, ProposedEffect
from greenroom.kernel._values.packing import packed


@packed
@frozen(kw_only=True)
class Call:
    """A request to run a tool, and all that its caller was granted.

    `approved` is a person's decision on exactly these arguments, or None if nobody was asked.
    With an `effect`, the tool has already run, and that request of its own is what is left.
    `token` is unique to this call, and `deadline` is in seconds since the epoch.
    """

    arguments_json: str
    capabilities: Collection[str]
    token: str
    approved: bool | None = None
    level: int = 0
    standing: Grant | None = None
    effect: ProposedEffect | None = None
    dry_run: bool = False
    deadline: float | None = None
    tenant: str | None = None
    namespace: str = "tool"
    ask: str | None = None
    """The reason for which a policy wants a person to approve it."""
    constraints: tuple[Constraint, ...] = ()


@packed
@frozen(kw_only=True)
class Intent:
    """A tool is about to start, or its effect of `effect_kind`. `claim` must land with this."""

    input_json: str
    effect_kind: str | None = None
    claim: Claim | None = None


class Refused(GreenroomError):
    """Raised by `Site.record_intent` to keep a call from starting. The model reads `message`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Site(Protocol):
    """An agent's job, or a direct call. It also stores the outcome, and ends any claim."""

    @property
    def host(self) -> Host:
        """Tells the time and calls user code."""

    @property
    def rules(self) -> Rules:
        """The harness in force."""

    @property
    def hooks(self) -> Sequence[Hooks]:
        """The hooks in force."""

    @property
    def keys(self) -> IdempotencyStore | None:
        """Where idempotency keys are kept."""

    @property
    def purse(self) -> Purse | None:
        """What costs are counted against."""

    @property
    def backends(self) -> Backends:
        """What executors keep open."""

    def executors(self) -> Sequence[EffectExecutor]:
        """Those that may perform the tool's requests, in order of preference."""

    def only_plans(self) -> bool:
        """Whether the tool is an executor's own, whose function only builds a request."""

    def permit(self, tool: Tool) -> AbstractAsyncContextManager[object] | None:
        """What to hold around the intent and the tool's function, if anything."""

    async def context(self) -> Context[Any]:
        """The call's context. If this raises, the tool does not start."""

    async def record_intent(self, tool: Tool, intent: Intent) -> None:
        """Store the intent with its claim, or raise `Refused`, `KeyTaken` or `KeysFull`."""

    async def call(self, tool: Tool, function: partial[Any]) -> Any:
        """Run the tool's function, which has its arguments bound."""
