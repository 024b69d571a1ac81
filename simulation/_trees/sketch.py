"""An agent in the making."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any, TypeVar

from attrs import Factory, define

from greenroom._agent import Agent
from greenroom.actors._agents.context_policy import ContextPolicy
from greenroom.actors._agents.loop import Loop
from greenroom.kernel import Limits
from greenroom.simulation._models import Call, Item, ScriptedModel
from greenroom.simulation._trees.stock import HARNESS

T = TypeVar("T")

_SPARE_ANSWERS = 6


@define(eq=False)
class Sketch:
    """Each feature adds to it. `grow(name, depth)` makes another from the same features.

    After its `opening`, its script is drawn from `calls`, a few to a reply, and from `passages`.
    """

    random: Random
    name: str
    depth: int
    grow: Callable[[str, int], "Sketch"]
    tools: dict[str, Any] = Factory(dict)
    calls: list[Call] = Factory(list)
    passages: list[list[Item]] = Factory(list)
    opening: list[Item] = Factory(list)
    limits: dict[str, Any] = Factory(dict)
    loop: dict[str, Any] = Factory(dict)
    context: dict[str, Any] = Factory(dict)
    options: dict[str, Any] = Factory(dict)

    def add(self, offer: Any, *calls: Call) -> None:
        """Give it a tool, and calls that it may make to it."""
        self.tools[calls[0].name] = offer
        self.calls += calls

    def pick(self, *choices: T) -> T:
        """One of them. Hypothesis shrinks towards the first."""
        return self.random.choice(choices)

    def some(self, choices: Sequence[T], most: int) -> list[T]:
        """Up to `most` of them."""
        return self.random.sample(choices, self.random.randint(0, min(most, len(choices))))

    def rarely(self, low: int, high: int) -> int | None:
        """A number, one time in ten."""
        return self.random.randint(low, high) if self.random.randint(0, 9) == 9 else None

    def agent(self, runs: int = 1) -> Agent:
        """The agent, with a script for so many runs, and for being sent back to work."""
        script = self.opening + [item for _ in range(runs) for item in self._run()]
        model = ScriptedModel(
            script + [f"Still done, says {self.name}."] * _SPARE_ANSWERS,
            latency=self.pick(0, 0, 0.5, 2),
            max_concurrency=self.rarely(1, 2),
            timeout=self.rarely(1, 30),
        )
        return Agent(
            model,
            name=self.name,
            instructions=f"You are {self.name}.",
            tools=list(self.tools.values()),
            limits=Limits(**self.limits),
            loop=Loop(**self.loop),
            context=ContextPolicy(**self.context),
            harness=HARNESS,
            **self.options,
        )

    def _run(self) -> list[Item]:
        passages = self.some(self.passages, 3) or self.some(self.passages, 3)
        for _ in range(self.random.randint(0, 3)):
            calls = [self.pick(*self.calls) for _ in range(self.random.randint(1, 3))]
            passages.insert(self.random.randint(0, len(passages)), [calls])
        return [
            *(item for passage in passages for item in passage),
            f"That is all from {self.name}.",
        ]
