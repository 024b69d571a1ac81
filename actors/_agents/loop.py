"""The value of `Agent(loop=...)`, and its milestones."""

import re
import shlex
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeAlias

from attrs import field, fields, frozen

from greenroom.actors._agents.callbacks import function_of
from greenroom.actors._agents.models import optional_model
from greenroom.effects._models.model import Model
from greenroom.effects._tools.context import Context
from greenroom.kernel import LoopSettings, Phase
from greenroom.kernel._values import checks

Check: TypeAlias = Callable[[Context[Any], str], bool | str | Awaitable[bool | str]]

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_OPERATORS = frozenset(";<>|&`$\n")


def _words(command: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if not isinstance(command, str):
        return None if command is None else checks.listed(command)
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise ValueError(f"Milestone(command={command[:80]!r}): {error}.") from None
    # As a plain argument `&&` would leave the second half unrun, and the milestone might pass.
    if _SHELL_OPERATORS.intersection(_QUOTED.sub("", command.strip())):
        raise ValueError(
            f'Milestone(command={command[:80]!r}): no shell runs it. Give ["sh", "-c", "..."].'
        )
    return tuple(words)


@frozen
class Milestone(Phase):
    """A stage of a task. Whenever the model answers without calls, its verifier judges it.

    A verifier may run again after a crash, so it must be safe to repeat.

    Args:
        check: `fn(context, answer)` returns True, False, or the text of why it has not passed.
        command: It passes if this exits with 0 in the agent's `Workspace`. No shell runs it.
        judge: A model that reads the answer against the criteria.
        timeout: The seconds after which the verifier is cancelled, and the attempt has failed.
        criteria: What must hold, for the model and the judge.
        evidence: What the answer must show.
        unlocks: The names of tools that are not offered until it has passed.
        attempts: How often it may fail, if not until the run's turns are used up.
        when_spent: Then "terminate" ends the run, "rollback" also takes its work out of the
            prompt, and "continue" goes on to the next without unlocking.
    """

    check: Check | None = field(
        default=None, kw_only=True, validator=function_of("context", "answer")
    )
    command: tuple[str, ...] | None = field(default=None, kw_only=True, converter=_words)
    judge: str | Model | None = field(default=None, kw_only=True, converter=optional_model)
    timeout: float | None = field(
        default=None, kw_only=True, validator=checks.number(0.001, optional=True)
    )

    def __attrs_post_init__(self) -> None:
        if [self.check, self.command or None, self.judge].count(None) != 2:
            raise ValueError(f"Milestone {self.name!r} needs one of check=, command= and judge=.")
        if self.command is not None:
            checks.texts(1000, 100_000)(self, fields(Milestone).command, self.command)


@frozen(kw_only=True)
class Loop(LoopSettings):
    """What keeps an agent's runs on course.

    Args:
        plan: Give the model `update_plan`, and show it its plan in every prompt.
        criteria: What every run must achieve. Unless there are milestones, the model is asked
            once to check its work.
        criteria_gate: With False, criteria are shown and no check is asked for.
        milestones: The stages that every run goes through, in order.
        rounds: Lets the model work in rounds, and sleep between them.
        fuse: When identical calls are denied, and when they end the run.
        entropy: Samples how lost a run looks, and alerts.
        cut_off_retries: How often a reply that ran into its length limit is continued.
        signals: The bounds on signals that wait.
    """

    milestones: tuple[Milestone, ...] = field(
        default=(), converter=checks.listed, validator=checks.instances(Milestone, 1000)
    )
    plan: bool = field(default=False, validator=checks.flag)

    def _settings(self) -> LoopSettings:
        """What a kernel can store of it."""
        given = _shared(self, LoopSettings)
        given["milestones"] = [Phase(**_shared(each, Phase)) for each in self.milestones]
        return LoopSettings(**given)


def _shared(value: object, base: type) -> dict[str, Any]:
    return {each.name: getattr(value, each.name) for each in fields(base)}
