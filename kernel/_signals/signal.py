"""A signal, and the settings of a session's queue."""

from typing import Literal, TypeAlias, get_args

from attrs import field, frozen

from greenroom.kernel._values import checks

Urgency: TypeAlias = Literal["low", "normal", "high", "critical"]
URGENCIES: tuple[Urgency, ...] = get_args(Urgency)

_label = checks.text(256, optional=True)
_moment = checks.whole(optional=True)


@frozen(kw_only=True)
class Signal:
    """News, of which the model sees only the `summary`, its urgency and its `source`.

    One whose `dedupe_key` is among the last 256 is ignored, and those with one `coalesce_key` merge
    while they wait. At `deadline_ms` it becomes one step more urgent, and `ttl_ms` after its
    `timestamp_ms` it is dropped. A `directive` is also kept in the task's state once it is seen.
    """

    id: str = field(validator=checks.text(256))
    summary: str = field(validator=checks.text(2000))
    urgency: Urgency = field(default="normal", validator=checks.one_of(*URGENCIES))
    source: str | None = field(default=None, validator=_label)
    payload_json: str = field(default="{}", validator=checks.text(65_536))
    timestamp_ms: int = field(default=0, validator=checks.whole())
    ttl_ms: int | None = field(default=None, validator=checks.whole(1, optional=True))
    deadline_ms: int | None = field(default=None, validator=_moment)
    dedupe_key: str | None = field(default=None, validator=_label)
    coalesce_key: str | None = field(default=None, validator=_label)
    count: int = field(default=1, validator=checks.whole(1))
    directive: bool = field(default=False, validator=checks.flag)

    @property
    def rank(self) -> int:
        """0 for low, up to 3 for critical."""
        return URGENCIES.index(self.urgency)


@frozen(kw_only=True)
class SignalPolicy:
    """How many signals may wait, for how many seconds by default, and whether deadlines count."""

    queue_max: int = field(default=256, validator=checks.whole(1, 4096))
    ttl: float | None = field(default=None, validator=checks.number(0.001, optional=True))
    escalate: bool = field(default=True, validator=checks.flag)
