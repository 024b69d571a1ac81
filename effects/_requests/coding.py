"""Effect requests as JSON, so that one which waits for a person can be stored and edited."""

from collections.abc import Mapping
from typing import Any

import attrs
import msgspec

from greenroom.effects._requests.request import Batch, EffectRequest, as_dict

_TERMS = frozenset(field.name for field in attrs.fields(EffectRequest))


def encode(request: EffectRequest) -> tuple[dict[str, Any], dict[str, Any]]:
    """A request's payload, and its other fields. Raises TypeError if JSON cannot hold them."""
    fields: dict[str, Any] = msgspec.to_builtins(request, str_keys=True, enc_hook=as_dict)
    if isinstance(request, Batch):
        members = zip(request.requests, fields["requests"], strict=True)
        fields["requests"] = [{"kind": member.kind, **written} for member, written in members]
    payload = {name: value for name, value in fields.items() if name not in _TERMS}
    return payload, {name: fields[name] for name in sorted(_TERMS)}


def decode(
    kind: str, payload: Any, terms: Mapping[str, Any], kinds: Mapping[str, type[EffectRequest]]
) -> EffectRequest:
    """The request that `encode` wrote, perhaps edited since. Raises ValueError or TypeError."""
    cls = Batch if kind == Batch.kind else kinds.get(kind)
    if cls is None:
        raise ValueError(f"no executor performs {kind!r} effects")
    known = attrs.fields_dict(cls).keys() - _TERMS
    if unknown := payload.keys() - known:
        raise ValueError(f"{kind} has no field {min(unknown)!r}")
    if cls is not Batch:
        # msgspec runs no converter, and some fields are checked by theirs.
        return attrs.evolve(msgspec.convert({**payload, **terms}, cls))
    members = msgspec.convert(payload.get("requests"), list[dict[str, Any]])
    # Its members are typed as the base class, so they are decoded apart from it.
    shell = msgspec.convert({**payload, **terms, "requests": [{}]}, Batch)
    return attrs.evolve(shell, requests=[_member(member, kinds) for member in members])


def _member(fields: dict[str, Any], kinds: Mapping[str, type[EffectRequest]]) -> EffectRequest:
    terms = {name: fields.pop(name) for name in _TERMS & fields.keys()}
    return decode(str(fields.pop("kind", "")), fields, terms, kinds)
