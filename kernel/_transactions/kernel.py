"""A kernel behind replay windows and two-phase steps.

The runtime does without this layer: its inbox drops repeats, and it batches its own appends.
"""

from typing import Literal, Self

from attrs import frozen

from greenroom.kernel._admission import fault_in_binding, fault_in_envelope
from greenroom.kernel._checkpoint import Checkpoint
from greenroom.kernel._kernel import Kernel
from greenroom.kernel._loop.state import Lifecycle
from greenroom.kernel._protocol.envelope import Input, Step
from greenroom.kernel._protocol.events import ConfigureRun
from greenroom.kernel._protocol.faults import Fault, FaultCode, FaultError
from greenroom.kernel._transactions.windows import ReplayWindows
from greenroom.kernel._values.history import History


@frozen(kw_only=True)
class Prepared:
    """What `prepare` found. Only a `prepared` step has a token, and needs a commit or an abort."""

    status: Literal["prepared", "replayed", "rejected"]
    step: Step
    base_generation: int
    token: str | None = None


@frozen(kw_only=True)
class Diagnostics:
    """A kernel's committed figures."""

    lifecycle: Lifecycle
    next_step_seq: int
    accepted_inputs: int
    remembered_events: int
    remembered_effects: int
    pending_effects: int
    staged: bool
    poisoned: bool


@frozen
class _Staged:
    token: str
    input: Input
    step: Step
    before: Checkpoint
    history: History


class TransactionalKernel:
    """A `Kernel` for a host that may resend inputs, or must log each before it takes effect."""

    def __init__(self) -> None:
        self._kernel = Kernel()
        self._windows = ReplayWindows()
        self._staged: _Staged | None = None
        self._poisoned = False
        self._prepares = 0

    @property
    def history(self) -> History:
        """The committed conversation."""
        return self._committed().history

    def step(self, input: Input) -> Step:
        """Prepare and commit at once. A resend gives the original step and changes nothing."""
        prepared = self.prepare(input)
        return self.commit(prepared.token) if prepared.token else prepared.step

    def prepare(self, input: Input) -> Prepared:
        """Stage a step. Log the input, `commit`, and only then perform the effects."""
        generation = self._windows.accepted_inputs
        resent = self._refusal(input) or self._windows.same_id(input)
        if isinstance(resent, Step):
            return Prepared(status="replayed", step=resent, base_generation=generation)
        before, history = self._kernel.checkpoint(), self._kernel.history
        known = (
            resent
            or fault_in_binding(self._kernel._state, input)
            or self._windows.same_meaning(input)
        )
        if isinstance(known, Fault):
            next_seq = (self._staged.before if self._staged else before).step_seq + 1
            step = Step(input_event_id=input.event_id, step_seq=next_seq, fault=known)
        else:
            step = known or self._kernel.step(input)
        if step.fault:
            return Prepared(status="rejected", step=step, base_generation=generation)
        self._prepares += 1
        token = f"prepare:{self._prepares}"
        self._staged = _Staged(token, input, step, before, history)
        return Prepared(status="prepared", step=step, base_generation=generation, token=token)

    def commit(self, token: str) -> Step:
        """Publish the staged step. Raises `FaultError`; a wrong token poisons the kernel."""
        staged = self._claim(token)
        self._windows.remember(staged.input, staged.step, self._kernel.config)
        self._staged = None
        return staged.step

    def abort(self, token: str) -> None:
        """Drop the staged step, so that a retry gives the same ids. Raises as `commit` does."""
        self._claim(token)
        self._kernel = self._committed()
        self._staged = None

    def snapshot(self) -> bytes:
        """Everything, as JSON. Raises `FaultError` while a step is staged."""
        from greenroom.kernel._transactions.snapshots import write_snapshot

        if fault := self._conflict():
            raise FaultError(fault.code, fault.message)
        return write_snapshot(self._kernel, self._windows)

    @classmethod
    def restore(cls, snapshot: bytes) -> Self:
        """The kernel that gave `snapshot`. Raises `FaultError` if it is damaged or foreign."""
        from greenroom.kernel._transactions.snapshots import read_snapshot

        restored = cls()
        restored._kernel, restored._windows = read_snapshot(snapshot)
        return restored

    def diagnostics(self) -> Diagnostics:
        """The committed figures; this works while a step is staged, too."""
        kernel = self._committed()
        return Diagnostics(
            lifecycle=kernel.lifecycle,
            next_step_seq=kernel.step_seq + 1,
            accepted_inputs=self._windows.accepted_inputs,
            remembered_events=len(self._windows.by_event),
            remembered_effects=len(self._windows.by_effect),
            pending_effects=len(kernel.pending),
            staged=self._staged is not None,
            poisoned=self._poisoned,
        )

    def _committed(self) -> Kernel:
        if self._staged is None:
            return self._kernel
        return Kernel.restore(self._staged.before, self._staged.history)

    def _conflict(self) -> Fault | None:
        if self._poisoned:
            message = "a wrong token poisoned this kernel; rebuild it from your log"
        elif self._staged:
            message = "a step is staged; commit or abort it first"
        else:
            return None
        return Fault(FaultCode.TRANSACTION_CONFLICT, message)

    def _refusal(self, input: Input) -> Fault | None:
        return self._conflict() or fault_in_envelope(input) or self._fault_in_size(input)

    def _fault_in_size(self, input: Input) -> Fault | None:
        from greenroom.kernel._codec import encode

        try:
            size = len(encode(input))
        except UnicodeEncodeError:
            message = "the input holds a lone surrogate, so it cannot be logged"
            return Fault(FaultCode.INVALID_CONFIG, message)
        limit = self._kernel.config.max_input_bytes
        if size > limit:
            message = f"the input has {size} bytes and max_input_bytes is {limit}"
            return Fault(FaultCode.RESOURCE_LIMIT_EXCEEDED, message)
        new_limit = input.event.max_input_bytes if isinstance(input.event, ConfigureRun) else None
        if isinstance(new_limit, int) and size > new_limit:
            message = f"max_input_bytes={new_limit} would refuse this very input of {size} bytes"
            return Fault(FaultCode.INVALID_CONFIG, message)
        return None

    def _claim(self, token: str) -> _Staged:
        if self._staged is None:
            raise FaultError(FaultCode.TRANSACTION_CONFLICT, "no step is staged")
        # The host's log and this kernel may now disagree, and nothing here can tell how.
        self._poisoned = self._poisoned or token != self._staged.token
        if self._poisoned and (fault := self._conflict()):
            raise FaultError(fault.code, fault.message)
        return self._staged
