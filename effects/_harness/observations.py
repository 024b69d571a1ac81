"""What came of an effect."""

from collections.abc import Sequence
from enum import StrEnum

from attrs import frozen

from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import MAX_ARTIFACTS, MAX_IMAGES, ToolOutput
from greenroom.kernel import Display


class Status(StrEnum):
    """How an effect ended. A `cancelled` one was left out of a batch that failed fast."""

    SUCCEEDED = "succeeded"
    DENIED = "denied"
    FAILED = "failed"
    CANCELLED = "cancelled"
    TIMED_OUT = "timed_out"
    IN_DOUBT = "in_doubt"


@frozen
class Observation:
    """The answer to one request. Unless it has `acted`, the world is known to be unchanged."""

    status: Status
    output: ToolOutput
    acted: bool = True


def setback(status: Status, reason: str, *, acted: bool) -> Observation:
    """The observation of an effect that did not succeed."""
    return Observation(status, ToolOutput(f"effect {status.replace('_', ' ')}: {reason}"), acted)


def joined(parts: Sequence[Observation], outlet: Outlet) -> Observation:
    """The observation of a batch. It has succeeded only if every part has."""
    statuses = [part.status for part in parts]
    outputs = [part.output for part in parts]
    if Status.IN_DOUBT in statuses or Status.TIMED_OUT in statuses:
        status = Status.IN_DOUBT
    else:
        status = statuses[0] if len(set(statuses)) == 1 else Status.FAILED
    numbered = [f"[{n} of {len(parts)}] {output.text}" for n, output in enumerate(outputs, 1)]
    shares = outlet.shares(numbered)
    metadata: dict[str, object] = {"statuses": [str(status) for status in statuses]}
    if shares is not None:
        metadata["truncated"] = True
    output = ToolOutput(
        "\n".join(shares or numbered),
        display=_joined_display([output.display for output in outputs if output.display]),
        images=[image for output in outputs for image in output.images][:MAX_IMAGES],
        artifacts=[artifact for output in outputs for artifact in output.artifacts][:MAX_ARTIFACTS],
        protected=any(output.protected for output in outputs),
        metadata=metadata,
    )
    return Observation(status, output, any(part.acted for part in parts))


def _joined_display(displays: Sequence[Display]) -> Display | None:
    if len(displays) < 2:
        return displays[0] if displays else None
    formats = {display.format for display in displays}
    # Two JSON documents in a row are not one.
    common = formats.pop() if len(formats) == 1 and formats != {"json"} else "text"
    return Display("\n".join(display.content for display in displays), common)
