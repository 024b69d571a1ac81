"""What every effect request has, and the two kinds that belong to no one executor."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Literal

import msgspec
from attrs import field, frozen
from attrs.validators import instance_of

from greenroom.effects._options import checked_count
from greenroom.effects._requests.confinement import Confinement, Sandbox
from greenroom.effects._requests.hosts import NetworkSetting
from greenroom.effects._seconds import checked_seconds
from greenroom.kernel import Risk as Risk

MAX_BATCH = 256


def _as_stored(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    """As JSON gives it back, so that an effect is the same whether or not it waits for a person."""
    if not isinstance(fields, Mapping):
        raise TypeError(f"A payload or metadata is a dict, not {type(fields).__name__}.")
    written = msgspec.json.encode(fields, enc_hook=as_dict)
    return msgspec.json.decode(written, type=dict[str, Any])


def as_dict(value: object) -> dict[Any, Any]:
    """Lets msgspec write any mapping. Raises TypeError for anything else."""
    if not isinstance(value, Mapping):
        raise TypeError(f"A request holds JSON, which cannot hold a {type(value).__name__}.")
    return dict(value)


def _network(setting: NetworkSetting | None) -> NetworkSetting | None:
    """A list is read again when the request is judged, so it must not change or be used up."""
    is_list = isinstance(setting, Iterable) and not isinstance(setting, str | bytes)
    return tuple(setting or ()) if is_list else setting


@frozen(kw_only=True)
class EffectRequest:
    """A tool returns one of these to have the harness act for it.

    The fields of a subclass are its payload. They are JSON values, tuples or attrs classes,
    since a request that waits for approval is stored.

    `description` is for the approver. `risk` can raise the harness's own judgement, and `timeout`,
    `sandbox` and `network` can narrow what the host granted. `metadata` is JSON for policies.
    """

    kind: ClassVar[str]
    least_risk: ClassVar[Risk] = Risk.MEDIUM

    description: str | None = None
    risk: Risk = field(default=Risk.LOW, converter=Risk)
    timeout: float | None = None
    sandbox: Sandbox | None = None
    network: Literal["deny", "allow"] | tuple[str, ...] | None = field(
        default=None, converter=_network
    )
    metadata: Mapping[str, Any] = field(factory=dict, converter=_as_stored)

    def __attrs_post_init__(self) -> None:
        if self.description is not None and not str.strip(self.description):
            raise ValueError("The description is blank. Say what the effect does, or leave it out.")
        checked_seconds("timeout", self.timeout)
        Confinement.of(self.sandbox, self.network)

    def summary(self) -> str:
        """What it does in a line, for a request that has no `description`."""
        return self.kind


@frozen
class Custom(EffectRequest):
    """An effect of your own, which the `CustomExecutor` of the same `name` performs.

    `payload` is made JSON at once, so a tuple arrives as a list and a date as text.
    """

    kind: ClassVar[str] = "custom"

    name: str = field(validator=instance_of(str))
    payload: Mapping[str, Any] = field(factory=dict, converter=_as_stored)

    def summary(self) -> str:
        """Its name."""
        return self.name


def _members(requests: Iterable[EffectRequest]) -> tuple[EffectRequest, ...]:
    members = tuple(requests)
    if not 0 < len(members) <= MAX_BATCH:
        raise ValueError(f"A batch holds 1 to {MAX_BATCH} requests, not {len(members)}.")
    if any(isinstance(each, Batch) or not isinstance(each, EffectRequest) for each in members):
        raise TypeError("A batch holds effect requests, and no other batch.")
    return members


@frozen
class Batch(EffectRequest):
    """Several requests, each judged by itself and answered in order. A person is asked once.

    `concurrency` of them run at a time. With `fail_fast`, none starts after one has not succeeded.
    """

    kind: ClassVar[str] = "batch"
    least_risk: ClassVar[Risk] = Risk.LOW

    requests: tuple[EffectRequest, ...] = field(converter=_members)
    concurrency: int = field(default=1, kw_only=True)
    fail_fast: bool = field(default=False, kw_only=True)

    @concurrency.validator
    def _check_concurrency(self, _: object, value: int) -> None:
        checked_count("concurrency", value)

    def summary(self) -> str:
        """What each of its requests does."""
        return "; ".join(each.description or each.summary() for each in self.requests)
