"""Hypothesis strategies, for tests that `simulate` what they draw."""

from collections.abc import Callable, Sequence
from typing import Any

from attrs import fields

from greenroom._agent import Agent
from greenroom.simulation._faults.faults import Faults
from greenroom.simulation._models import Call
from greenroom.simulation._trees import random_agent

try:
    from hypothesis import strategies
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "greenroom.simulation.strategies needs hypothesis: pip install hypothesis"
    ) from error

__all__ = ["agent_trees", "faults", "seeds"]


def seeds() -> strategies.SearchStrategy[int]:
    """Seeds for `simulate`."""
    return strategies.integers(0, 2**32 - 1)


def faults() -> strategies.SearchStrategy[Faults]:
    """Any mix of faults, shrinking towards none."""
    chance = strategies.sampled_from([0.0, 0.05, 0.2, 0.5, 1.0])
    return strategies.builds(Faults, **{field.name: chance for field in fields(Faults)})


def agent_trees(
    *, depth: int = 2, calls: Sequence[tuple[Callable[..., Any], Call]] = ()
) -> strategies.SearchStrategy[Agent]:
    """What `random_agent` makes, shrinking towards one agent with one reply."""
    randoms = strategies.randoms(use_true_random=False)
    return randoms.map(lambda random: random_agent(random, depth=depth, calls=calls))
