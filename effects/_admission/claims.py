"""The stages that take something: an idempotency key, and a share of the budget.

Here a key is only looked at. It is claimed in the one write that stores the intent, so a call
that is refused in between has nothing to give back.
"""

import hashlib
from contextlib import suppress
from typing import Any, NoReturn

import msgspec

from greenroom.effects._admission.passage import Passage, Stop
from greenroom.effects._admission.results import CallError, Stage
from greenroom.effects._errors import GreenroomError
from greenroom.effects._idempotency.records import KEY_FORM, Claim, Key, KeyState, Replay
from greenroom.effects._tools.faults import Mismatch
from greenroom.effects._tools.reading import read_object
from greenroom.effects._tools.shapes.shape import Shape
from greenroom.effects._tools.writing import write_json
from greenroom.kernel import ResultKind


async def idempotency(passage: Passage) -> None:
    """Work out the call's claim, unless another call holds its key."""
    call, terms = passage.call, passage.tool.terms.idempotency
    if terms is None or call.effect is not None:
        passage.note("skipped")
        return
    store = passage.site.keys
    if store is None:
        passage.deny("idempotency_store_missing", "it needs a store for its idempotency keys.")
    if terms.scope == "durable" and not store.durable:
        passage.deny("idempotency_durability", "its idempotency keys need a durable store.")
    value = await passage.apply_to_arguments(terms.key)
    value = str(value) if type(value) is int else value
    if not all(
        isinstance(each, str) and KEY_FORM.fullmatch(each) for each in (value, call.namespace)
    ):
        reason = "an idempotency key or namespace is 1 to 255 ASCII characters, with no space."
        passage.deny("idempotency_key_invalid", reason)
    passage.claim = Claim(
        key=Key(tenant=call.tenant, namespace=call.namespace, tool=passage.tool.name, value=value),
        token=call.token,
        digest=_input_digest(passage),
        lifetime_ms=round(terms.lifetime * 1000),
    )
    try:
        holder = await store._find(passage.claim.key)
    except GreenroomError:
        passage.deny("idempotency_store_missing", "its idempotency keys could not be read.")
    if holder is not None and holder.token != call.token:
        yield_to(passage, holder)
    passage.note("passed")


def yield_to(passage: Passage, holder: Claim) -> NoReturn:
    """Stop, with the outcome of the call that holds the key if there is one to replay."""
    assert passage.claim is not None
    if holder.digest != passage.claim.digest:
        reason = "its idempotency key has been used with other arguments."
        passage.deny("idempotency_conflict", reason)
    if holder.state is KeyState.RUNNING:
        passage.deny("idempotency_in_flight", "the same call is running now.")
    if holder.replay is None:
        reason = "an earlier attempt may have taken effect, and a person must settle it first."
        passage.deny("idempotency_in_doubt", reason)
    replay = holder.replay
    passage.note("skipped", "idempotency_duplicate")
    raise Stop(
        passage.result(
            text=passage.site.rules.outlet.for_results.text(replay.text),
            images=replay.images,
            output=None if replay.code else _output_of(replay, passage.tool.signature.result),
            error=CallError(replay.code, Stage.OUTPUT) if replay.code else None,
            kind=ResultKind.FAILED if replay.code else ResultKind.OK,
            replayed=True,
        )
    )


def go_back_to_the_key(passage: Passage) -> None:
    """A claim that fails with the intent is blamed on its own stage, as if it had failed there."""
    stages = [stage for stage, _, _ in passage.findings]
    del passage.findings[stages.index(Stage.IDEMPOTENCY) :]
    passage.stage = Stage.IDEMPOTENCY


def _input_digest(passage: Passage) -> str:
    """The same for the same input, whether a default is spelt out or not, and 1 is 1 or 1.0."""
    arguments = read_object(passage.call.arguments_json)
    for name, default in passage.tool.signature.defaults.items():
        with suppress(Mismatch):
            arguments.setdefault(name, msgspec.json.decode(write_json(default)))
    written = msgspec.json.encode(arguments, order="sorted")
    return hashlib.sha256(msgspec.json.encode(_read_with_whole_numbers(written))).hexdigest()


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


_read_with_whole_numbers = msgspec.json.Decoder(float_hook=_number).decode


def _output_of(replay: Replay, shape: Shape) -> Any:
    """The first call's value. Of one that an agent made there is only the text."""
    with suppress(Mismatch):
        if replay.output_json is None:
            shape.check(replay.text)
            return replay.text
    with suppress(Mismatch, msgspec.DecodeError):
        return shape.load(msgspec.json.decode(replay.output_json or replay.text), {})
    return None


async def budget(passage: Passage) -> None:
    """Reserve the call's cost."""
    cost = passage.tool.terms.cost
    if not cost or passage.call.effect is not None:
        passage.note("skipped")
        return
    if (purse := passage.site.purse) is not None:
        if axis := purse.reserve(cost):
            passage.deny("budget_exceeded", f"too little is left of the budget for {axis}.")
        passage.reserved = True
    passage.note("passed")


def refund(passage: Passage) -> None:
    """Give back the cost of a call that never started."""
    if passage.site.purse is not None:
        passage.site.purse.refund(passage.tool.terms.cost)
