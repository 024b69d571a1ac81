"""One input gives one step."""

from attrs import frozen

from greenroom.kernel._protocol.effects import Effect
from greenroom.kernel._protocol.events import Event
from greenroom.kernel._protocol.faults import Fault
from greenroom.kernel._protocol.observations import Observation
from greenroom.kernel._values.packing import packed

PROTOCOL_VERSION = 2


@packed
@frozen(kw_only=True)
class Input:
    """An event for the session `operation_id`. A time earlier than the last leaves the clock."""

    operation_id: str
    event_id: str
    event: Event
    observed_at_ms: int = 0
    version: int = PROTOCOL_VERSION


@packed
@frozen(kw_only=True)
class Step:
    """What an input led to. A step with a `fault` is empty and shows the next unused number."""

    input_event_id: str
    step_seq: int
    effects: tuple[Effect, ...] = ()
    observations: tuple[Observation, ...] = ()
    fault: Fault | None = None
