"""Every kind of event, effect and observation has a JSON form that gives it back."""

from enum import Enum
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin

import attrs
import pytest

from greenroom import kernel as k
from greenroom.kernel._codec import decode, encode
from support import samples

# Plain values, and those whose fields must agree with each other.
READY = {
    str: "é",
    int: 3,
    float: 0.5,
    bool: True,
    k.Amounts: k.Amounts({"cents": 0.5}),
    k.Graph: samples.GRAPH,
    k.History: k.History(),
    k.Image: k.Image.from_bytes(b"GIF89a"),
    k.Policy: k.Policy(
        rules=[k.Rule("p*", "ask_user", reason="Money.")],
        default="deny",
        vetoed=["shred"],
        rate_limits=[k.RateLimit("pay", calls=1, seconds=0.5)],
    ),
    k.Constraint: k.Constraint("pay", "a.b", required=True, values=[1, 0.5, "a"], min=0, max=2**53),
    k.RepeatFuse: k.RepeatFuse(deny_after=1, terminate_after=2),
    k.ContextSettings: k.ContextSettings(window=999, thresholds=(0.7, 0.75, 0.8, 0.9, 1)),
    k.MountCapability: k.MountCapability(
        capability=samples.PAY, lease_turns=2, tool=k.ToolSpec(name="pay")
    ),
    k.CapabilityCommand: k.CapabilityCommand(
        action="replace",
        capability=samples.PAY,
        replacement=k.MountCapability(capability=samples.PAY, pinned=True),
    ),
}


def filled(annotation):
    """A value in which no optional field is left out."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return filled(next(each for each in arguments if each is not NoneType))
    if origin is Literal:
        return arguments[-1]
    if origin is tuple:
        return tuple(filled(each) for each in arguments if each is not ...)
    if annotation in READY:
        return READY[annotation]
    if issubclass(annotation, Enum):
        return list(annotation)[-1]
    fields = attrs.fields(attrs.resolve_types(annotation))
    return annotation(**{each.alias: filled(each.type) for each in fields if each.init})


@pytest.mark.parametrize(
    ("union", "kind"),
    [
        pytest.param(union, kind, id=kind.__name__)
        for union in (k.Event, k.Answer, k.Effect, k.Observation)
        for kind in get_args(union)
    ],
)
def test_round_trip(union, kind):
    value = filled(kind)
    assert k.from_json(k.to_json(value, union), union) == value


def test_a_whole_number_does_not_come_back_as_a_float():
    written = encode(k.Limits(seconds=60))
    assert encode(decode(written, k.Limits)) == written


def test_events_come_back_from_inside_other_events():
    carrying = [
        k.ToolResult(effect_id="e", text="", command=filled(c)) for c in get_args(k.Command)
    ]
    answers = [filled(kind) for kind in get_args(k.Answer) if kind is not k.PreemptResult]
    cancel = k.CancelOperation(outcomes=(*carrying, *answers))
    assert decode(encode(cancel, k.Event), k.Event) == cancel


@pytest.mark.parametrize("kind", [kind for kind in get_args(k.Effect) if kind is not k.Done])
def test_a_checkpoint_keeps_a_pending_effect_and_so_does_one_after_a_cancel(host, kind):
    samples.make_pending(host.send, kind)
    for _ in range(2):
        stored = decode(encode(host.kernel.checkpoint()), k.Checkpoint)
        restored = k.Kernel.restore(stored, host.kernel.history)
        assert (stored, restored.pending) == (host.kernel.checkpoint(), host.kernel.pending)
        host.kernel.step(host.input(k.CancelOperation()))


@pytest.mark.parametrize(
    "data", ["", "[]", "{}", '{"kind":"nothing"}', '{"kind":"force_compact","more":1}']
)
def test_what_is_no_event_is_refused(data):
    with pytest.raises(ValueError, match="not a valid"):
        decode(data, k.Event)
