"""The settings of the loop."""

from typing import Literal

from attrs import field, frozen

from greenroom.kernel._signals.signal import SignalPolicy
from greenroom.kernel._values import checks

_texts = checks.texts(100, 2000)


@frozen(kw_only=True)
class RepeatFuse:
    """After so many identical replies in a row their calls are denied, and then the run ends.

    0 turns a stage off.
    """

    deny_after: int = field(default=5, validator=checks.whole())
    terminate_after: int = field(default=8, validator=checks.whole())

    def __attrs_post_init__(self) -> None:
        if 0 < self.terminate_after <= self.deny_after:
            checks.refuse(self, "terminate_after", self.terminate_after, "more than deny_after")


@frozen(kw_only=True)
class EntropyWatch:
    """Samples how lost a run looks after each turn, from 0 to 1, and alerts at `threshold`.

    It alerts again once the score has fallen by `hysteresis` and `cooldown_turns` have passed.
    """

    threshold: float = field(default=0.65, validator=checks.number(0, 1))
    hysteresis: float = field(default=0.1, validator=checks.number(0, 1))
    cooldown_turns: int = field(default=4, validator=checks.whole())
    notify_model: bool = field(default=False, validator=checks.flag)

    def __attrs_post_init__(self) -> None:
        if self.hysteresis > self.threshold:
            checks.refuse(self, "hysteresis", self.hysteresis, "no more than the threshold")


@frozen(kw_only=True)
class Rounds:
    """A run of up to `most` rounds, between which the model may sleep for some seconds.

    A round in which the model does not call `pace` is followed by `default`.
    """

    most: int | None = field(default=100, validator=checks.whole(1, optional=True))
    min_sleep: float | None = field(default=None, validator=checks.number(0, 1e9, optional=True))
    max_sleep: float | None = field(default=None, validator=checks.number(0, 1e9, optional=True))
    default: Literal["continue", "sleep", "stop"] = field(
        default="stop", validator=checks.one_of("continue", "sleep", "stop")
    )

    def __attrs_post_init__(self) -> None:
        if self.max_sleep is not None and (self.min_sleep or 0) > self.max_sleep:
            checks.refuse(self, "min_sleep", self.min_sleep, "no more than max_sleep")


@frozen
class Phase:
    """A stage of a task, which is judged whenever the model answers without calls.

    The tools that it `unlocks` are not offered until it has passed. After `attempts` failures,
    `when_spent` ends the run, rolls the prompt back first, or continues without the unlocks.
    """

    name: str = field(validator=checks.text(256))
    criteria: tuple[str, ...] = field(
        default=(), kw_only=True, converter=checks.listed, validator=_texts
    )
    evidence: tuple[str, ...] = field(
        default=(), kw_only=True, converter=checks.listed, validator=_texts
    )
    unlocks: tuple[str, ...] = field(
        default=(), kw_only=True, converter=checks.listed, validator=_texts
    )
    attempts: int | None = field(
        default=None, kw_only=True, validator=checks.whole(1, optional=True)
    )
    when_spent: Literal["terminate", "rollback", "continue"] = field(
        default="terminate",
        kw_only=True,
        validator=checks.one_of("terminate", "rollback", "continue"),
    )


@frozen(kw_only=True)
class LoopSettings:
    """What a run does beyond asking the model and running its calls."""

    fuse: RepeatFuse = field(default=RepeatFuse(), validator=checks.instance(RepeatFuse))
    entropy: EntropyWatch | None = field(
        default=None, validator=checks.instance(EntropyWatch, optional=True)
    )
    criteria: tuple[str, ...] = field(default=(), converter=checks.listed, validator=_texts)
    criteria_gate: bool = field(default=True, validator=checks.flag)
    cut_off_retries: int = field(default=3, validator=checks.whole(0, 16))
    milestones: tuple[Phase, ...] = field(
        default=(), converter=checks.listed, validator=checks.instances(Phase, 1000)
    )
    rounds: Rounds | None = field(default=None, validator=checks.instance(Rounds, optional=True))
    signals: SignalPolicy = field(default=SignalPolicy(), validator=checks.instance(SignalPolicy))

    def __attrs_post_init__(self) -> None:
        names = [phase.name for phase in self.milestones]
        if len(set(names)) < len(names):
            checks.refuse(self, "milestones", names, "each a name of its own")
