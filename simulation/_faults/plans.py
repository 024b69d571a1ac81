"""Decides, at each place where a fault could strike, whether it does.

A fault that fired is written `kind@site=choice`. A site is named after what happens there, not
after when, so it still means the same once other faults are taken away. That makes a list of such
lines both the unit of shrinking and the way to replay.
"""

import random
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from attrs import asdict, fields, frozen

from greenroom.simulation._faults.faults import Faults

Choices: TypeAlias = Callable[[], Sequence[str]]

_STEP_KINDS = ("cancel", "deadline", "unload", "actor_crash", "crash")
_KINDS = frozenset(field.name for field in fields(Faults)) | {"deadline"}
_LINE = re.compile(r"(?P<kind>\w+)@(?P<site>.+)=(?P<choice>[^=]*)", re.DOTALL)

# Fewer than the journal's retries and the supervisors' restarts, so the runtime must come through.
_MOST = {"store_failure": 8, "actor_crash": 4, "crash": 4, "cancel": 8, "unload": 8}
_MOST_OF_OTHER_KINDS = 64
_STEPS_TO_HALVE_THE_RISK = 20
# Few steps are a tool's, but that is where the time goes and where users' bugs are.
_WEIGHT_OF_A_TOOLS_STEP = 10
_RISK_OF_UNLOADING = 0.25


def line(kind: str, site: str, choice: str) -> str:
    """A fault in the form that replays it."""
    return f"{kind}@{site}={choice}"


class Plan(ABC):
    """The faults of one run, of which only `kinds` can strike."""

    def __init__(self, kinds: Iterable[str]) -> None:
        self.kinds = frozenset(kinds)
        self.fired: list[str] = []
        self._step_kinds = [kind for kind in _STEP_KINDS if kind in self.kinds]

    def kinds_after(self, step: int, *, of_tool: bool) -> Sequence[str]:
        """The kinds to `draw` for, now that a task has taken this scheduler step."""
        return self._step_kinds

    def draw(self, kind: str, site: str, choices: Choices) -> str | None:
        """The form that the fault takes here, out of `choices()`, or None if it does not strike."""
        choice = self._choose(kind, site, choices)
        if choice is not None:
            self.fired.append(line(kind, site, choice))
        return choice

    @abstractmethod
    def _choose(self, kind: str, site: str, choices: Choices) -> str | None: ...


class RandomPlan(Plan):
    """Draws from `Faults`, swarm-style: a run with few kinds goes deep where a mix would not."""

    def __init__(self, faults: Faults, seed: int) -> None:
        self._random = random.Random(f"faults {seed}")
        self._counts: Counter[str] = Counter()
        wanted = {kind: chance for kind, chance in asdict(faults).items() if chance}
        self._chances: dict[str, float] = {}
        for kind, chance in wanted.items():
            if chance == 1 or len(wanted) == 1:
                self._chances[kind] = chance
            elif self._random.random() < 0.5:
                self._chances[kind] = chance * self._random.uniform(0.25, 2.0)
        super().__init__(self._chances)

    def kinds_after(self, step: int, *, of_tool: bool) -> Sequence[str]:
        # Falling with the step, so that short and long runs are both struck throughout.
        risk = (_WEIGHT_OF_A_TOOLS_STEP if of_tool else 1) / (step + _STEPS_TO_HALVE_THE_RISK)
        roll, chances = self._random.random, self._chances
        # A tree waits for few steps, and unloading harms nothing, so that risk does not fall.
        return [
            kind
            for kind in self._step_kinds
            if roll() < chances[kind] * (_RISK_OF_UNLOADING if kind == "unload" else risk)
        ]

    def _choose(self, kind: str, site: str, choices: Choices) -> str | None:
        if kind not in _STEP_KINDS and self._random.random() >= self._chances[kind]:
            return None
        if self._counts[kind] >= _MOST.get(kind, _MOST_OF_OTHER_KINDS):
            return None
        if not (options := choices()):
            return None
        self._counts[kind] += 1
        return self._random.choice(options)


class FixedPlan(Plan):
    """Fires exactly the listed faults, each if the run comes by its site."""

    def __init__(self, lines: Iterable[str], also: Iterable[str] = ()) -> None:
        self._choices: dict[tuple[str, str], str] = {}
        for text in lines:
            match = _LINE.fullmatch(text) if isinstance(text, str) else None
            if match is None or match["kind"] not in _KINDS:
                raise ValueError(
                    f"{text!r} is not a fault. Give Faults(...), or copy the list from a "
                    "failure's replay line."
                )
            self._choices[match["kind"], match["site"]] = match["choice"]
        super().__init__([*also, *(kind for kind, _ in self._choices)])

    def _choose(self, kind: str, site: str, choices: Choices) -> str | None:
        choice = self._choices.get((kind, site))
        return choice if choice is not None and choice in choices() else None


@frozen
class Point:
    """A fault that could strike, and the scheduler step after which it would."""

    line: str
    step: int


class SurveyPlan(FixedPlan):
    """Fires the listed faults, and then lists each `kind` of fault that could have followed."""

    def __init__(self, kind: str, lines: Sequence[str] = ()) -> None:
        super().__init__(lines, also=[kind])
        self.points: list[Point] = []
        self._kind = kind
        self._step = 0

    def kinds_after(self, step: int, *, of_tool: bool) -> Sequence[str]:
        self._step = step
        return self._step_kinds

    def _choose(self, kind: str, site: str, choices: Choices) -> str | None:
        if kind == self._kind and len(self.fired) == len(self._choices):
            self.points += [Point(line(kind, site, choice), self._step) for choice in choices()]
        return super()._choose(kind, site, choices)
