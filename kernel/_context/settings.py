"""The numbers that govern a prompt."""

from enum import StrEnum
from itertools import pairwise

from attrs import field, frozen

from greenroom.kernel._values import checks

DEFAULT_WINDOW = 128_000


class Tier(StrEnum):
    """The ways to make room, mildest first."""

    SNIP = "snip_compact"
    MICRO = "micro_compact"
    COLLAPSE = "context_collapse"
    AUTO = "auto_compact"
    RENEWAL = "renewal"

    @property
    def rank(self) -> int:
        """1 for the mildest, up to 5."""
        return list(Tier).index(self) + 1

    @property
    def archives(self) -> bool:
        """Whether it takes whole units out of the prompt."""
        return self not in (Tier.SNIP, Tier.MICRO)


def _are_thresholds(values: object) -> bool:
    return (
        isinstance(values, tuple)
        and len(values) == len(Tier)
        and all(map(checks.is_number, values))
        and all(lower < higher for lower, higher in pairwise((0, *values)))
        and values[-1] <= 1
    )


@frozen(kw_only=True)
class ContextSettings:
    """How large a prompt may be, and when and how it is compacted. Shares are from 0 to 1.

    A prompt's budget is the `window` less the `reserve`. A tier runs when its share of that
    passes its threshold, and aims for the `target`, or lower if the room would not last for
    `warm_calls` calls.
    """

    window: int | None = field(default=None, validator=checks.whole(256, optional=True))
    reserve: int | None = field(default=None, validator=checks.whole(optional=True))
    thresholds: tuple[float, ...] = field(
        default=(0.70, 0.80, 0.90, 0.95, 0.98),
        converter=checks.listed,
        validator=checks.satisfies(_are_thresholds, "five rising shares, the last at most 1"),
    )
    target: float = field(default=0.65, validator=checks.number(0, 1))
    warm_calls: int = field(default=16, validator=checks.whole(0, 10_000))
    carryover: float = field(default=0.05, validator=checks.number(0, 1))
    recent_turns: int = field(default=2, validator=checks.whole(1, 10_000))
    collapse_narration: bool = field(default=True, validator=checks.flag)
    idle_minutes: float | None = field(default=60, validator=checks.number(optional=True))
    knowledge_share: float = field(default=0.25, validator=checks.number(0, 1))
    spool_bytes: int = field(default=51_200, validator=checks.whole(1))
    preview_bytes: int = field(default=2048, validator=checks.whole(1))
    overflow_retries: int = field(default=2, validator=checks.whole(0, 16))

    def __attrs_post_init__(self) -> None:
        if self.target >= self.thresholds[0]:
            checks.refuse(self, "target", self.target, "less than the first threshold")
        if self.preview_bytes > self.spool_bytes:
            checks.refuse(self, "preview_bytes", self.preview_bytes, "no more than spool_bytes")
        if self.budget <= 0:
            window = self.window or DEFAULT_WINDOW
            checks.refuse(self, "reserve", self.reserve, f"less than the window, {window:,}")

    @property
    def budget(self) -> int:
        """The most tokens that a prompt may have."""
        return (self.window or DEFAULT_WINDOW) - (self.reserve or 0)


def threshold_of(tier: Tier, settings: ContextSettings) -> float:
    """The share above which `tier` runs."""
    return settings.thresholds[tier.rank - 1]


def tier_for(pressure: float, settings: ContextSettings) -> Tier | None:
    """The highest tier whose threshold `pressure` is above."""
    return next((tier for tier in reversed(Tier) if pressure > threshold_of(tier, settings)), None)
