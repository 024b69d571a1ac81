"""A whole kernel as one JSON document, with a digest that shows any damage."""

import hashlib

import msgspec
from attrs import evolve, frozen

from greenroom.kernel._checkpoint import Checkpoint
from greenroom.kernel._codec import decode, encode
from greenroom.kernel._kernel import Kernel
from greenroom.kernel._protocol.faults import FaultCode, FaultError
from greenroom.kernel._transactions.windows import ReplayWindows
from greenroom.kernel._values.messages import Message

_VERSION = 2


class _Document(msgspec.Struct):
    snapshot_version: int
    sha256: str
    body: msgspec.Raw


@frozen
class _Body:
    checkpoint: Checkpoint
    messages: list[Message]
    windows: ReplayWindows


def write_snapshot(kernel: Kernel, windows: ReplayWindows) -> bytes:
    """The document for a kernel and its windows."""
    body = encode(_Body(kernel.checkpoint(), list(kernel.history), windows))
    digest = hashlib.sha256(body).hexdigest()
    return msgspec.json.encode(_Document(_VERSION, digest, msgspec.Raw(body)))


def read_snapshot(data: bytes) -> tuple[Kernel, ReplayWindows]:
    """What `write_snapshot` was given. Raises `FaultError`."""
    try:
        body = _verified_body(data)
    except (msgspec.DecodeError, RecursionError, ValueError) as error:
        raise FaultError(FaultCode.SNAPSHOT_INCOMPATIBLE, str(error)) from error
    kernel = Kernel.restore(body.checkpoint, body.messages)
    for window in (body.windows.by_event, body.windows.by_effect):
        for key, known in window.items():
            effects = tuple(map(kernel._with_prompt, known.step.effects))
            window[key] = evolve(known, step=evolve(known.step, effects=effects))
    return kernel, body.windows


def _verified_body(data: bytes) -> _Body:
    document = msgspec.json.decode(data, type=_Document)
    if document.snapshot_version != _VERSION:
        raise ValueError(f"the snapshot has version {document.snapshot_version}, not {_VERSION}")
    body = bytes(document.body)
    if hashlib.sha256(body).hexdigest() != document.sha256:
        raise ValueError("the snapshot was changed after it was written")
    return decode(body, _Body)
