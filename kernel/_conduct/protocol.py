"""The events, effects and observations of the loop's safeguards."""

from typing import ClassVar, Literal

from attrs import field, frozen

from greenroom.kernel._conduct.settings import LoopSettings, Phase
from greenroom.kernel._values.budgets import Usage
from greenroom.kernel._values.endings import Failure, Pace
from greenroom.kernel._values.messages import clean_text


@frozen(kw_only=True)
class LoadMilestoneContract:
    """Replace the milestones, and start again at the first."""

    kind: ClassVar[str] = "load_milestone_contract"
    phases: tuple[Phase, ...]

    def __attrs_post_init__(self) -> None:
        LoopSettings(milestones=self.phases)


@frozen(kw_only=True)
class EvaluateMilestone:
    """Judge whether `phase` is reached, now that the model has said `answer`."""

    kind: ClassVar[str] = "evaluate_milestone"
    id: str
    phase: Phase
    answer: str
    attempt: int = 1


@frozen(kw_only=True)
class MilestoneResult:
    """Answers `EvaluateMilestone`. With a `failure` there was no verdict, and it is asked again."""

    kind: ClassVar[str] = "milestone_result"
    effect_id: str
    passed: bool = False
    reason: str = field(default="", converter=clean_text)
    usage: Usage = Usage()
    failure: Failure | None = None


@frozen(kw_only=True)
class RepeatFuseTripped:
    """The model made the same calls `streak` times in a row."""

    kind: ClassVar[str] = "repeat_fuse_tripped"
    streak: int
    action: Literal["deny", "terminate"]


@frozen(kw_only=True)
class EntropySample:
    """How lost the run looks after `turn`, from 0 to 1."""

    kind: ClassVar[str] = "entropy_sample"
    turn: int
    score: float


@frozen(kw_only=True)
class EntropyAlert:
    """That score has reached the watch's threshold."""

    kind: ClassVar[str] = "entropy_alert"
    turn: int
    score: float


@frozen(kw_only=True)
class CriteriaGateFired:
    """The model was about to finish, and is asked to check its work first."""

    kind: ClassVar[str] = "criteria_gate_fired"
    criteria: tuple[str, ...]


@frozen(kw_only=True)
class RolledBack:
    """The messages from `position` on left the prompt. `ran` names the calls that had started."""

    kind: ClassVar[str] = "rollbacked"
    position: int
    ran: tuple[str, ...]


@frozen(kw_only=True)
class MilestoneAdvanced:
    """A milestone has passed."""

    kind: ClassVar[str] = "milestone_advanced"
    name: str
    unlocked: tuple[str, ...] = ()


@frozen(kw_only=True)
class MilestoneBlocked:
    """A milestone has failed, for the `attempt`th time."""

    kind: ClassVar[str] = "milestone_blocked"
    name: str
    reason: str
    attempt: int


@frozen(kw_only=True)
class RoundPaced:
    """A round has ended."""

    kind: ClassVar[str] = "round_paced"
    round: int
    pace: Pace


@frozen(kw_only=True)
class BudgetUsageReported:
    """What a run used of its grant."""

    kind: ClassVar[str] = "budget_usage_reported"
    reservation_id: str
    tokens: int
    sub_agents: int
    rounds: int


ConductObservation = (
    RepeatFuseTripped
    | EntropySample
    | EntropyAlert
    | CriteriaGateFired
    | RolledBack
    | MilestoneAdvanced
    | MilestoneBlocked
    | RoundPaced
    | BudgetUsageReported
)
