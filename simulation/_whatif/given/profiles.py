"""How models, tools and people are supposed to behave."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from attrs import asdict, evolve, field, frozen

from greenroom.effects._models.model import Model
from greenroom.effects._models.prices import Prices
from greenroom.simulation._models import Item, ScriptedModel
from greenroom.simulation._recording import Recording
from greenroom.simulation._whatif.given.distributions import Distribution, check_quantity
from greenroom.simulation._whatif.given.numbers import check_chance, check_limit


def _checked_reply(
    reply: str | Sequence[Item] | Model | Recording | None,
) -> str | Model | Recording | None:
    if isinstance(reply, list | tuple):
        return ScriptedModel(reply)
    if isinstance(reply, Model) and reply.endpoint is not None:
        raise ValueError(f"reply= is the network model {reply.name}. Give text or a script.")
    if isinstance(reply, Recording) and reply.record:
        raise ValueError("A study never asks a real model. Record first, then drop record=True.")
    if not isinstance(reply, str | Model | Recording | None):
        raise TypeError(
            f'reply={reply!r}: give text, a script such as [Call("add", a=1), "done"], '
            "a FunctionModel or a Recording."
        )
    return reply


@frozen(kw_only=True)
class ModelProfile:
    """How a model behaves in a `WhatIf`. What is left out stays as it was.

    Args:
        reply: Text for every call, a script as for `ScriptedModel`, a model that runs in this
            process, or a `Recording`.
        latency: The seconds that an attempt takes.
        failure_rate: The share of attempts that end in a server error, which is retried as usual.
        input_tokens: Like `output_tokens`, those of each call, in place of an estimate.
        max_concurrency: A limit for this model alone, or `math.inf`.
    """

    reply: str | Model | Recording | None = field(default=None, converter=_checked_reply)
    latency: float | Distribution | None = None
    failure_rate: float | None = None
    input_tokens: float | Distribution | None = None
    output_tokens: float | Distribution | None = None
    prices: Prices | None = None
    max_concurrency: float | None = None

    def __attrs_post_init__(self) -> None:
        check_quantity("latency", self.latency)
        check_chance("failure_rate", self.failure_rate)
        check_quantity("input_tokens", self.input_tokens)
        check_quantity("output_tokens", self.output_tokens)
        check_limit("max_concurrency", self.max_concurrency)
        if not isinstance(self.prices, Prices | None):
            raise TypeError(f"prices={self.prices!r}: give Prices(input=..., output=...).")


@frozen(kw_only=True)
class ToolProfile:
    """How a tool behaves in a `WhatIf`, where its own function does not run.

    Args:
        result: What each call returns, "ok" by default. A function is called with its arguments.
        latency: The seconds that a call takes.
        failure_rate: The share of calls that end in an error, which the model reads.
        max_concurrency: How many calls the service behind it takes at once, or `math.inf`.
    """

    result: object | Callable[..., object] = None
    latency: float | Distribution | None = None
    failure_rate: float | None = None
    max_concurrency: float | None = None

    def __attrs_post_init__(self) -> None:
        check_quantity("latency", self.latency)
        check_chance("failure_rate", self.failure_rate)
        check_limit("max_concurrency", self.max_concurrency)


@frozen(kw_only=True)
class People:
    """Those who answer approval requests in a `WhatIf`, oldest first and around the clock.

    Args:
        response_time: The seconds that one of them spends on a request.
        count: How many there are. By default, and with `math.inf`, one is always free.
        deny_rate: The share of requests that they deny.
    """

    response_time: float | Distribution | None = None
    count: float | None = None
    deny_rate: float | None = None

    def __attrs_post_init__(self) -> None:
        check_quantity("response_time", self.response_time)
        check_limit("count", self.count)
        check_chance("deny_rate", self.deny_rate)


Profile = TypeVar("Profile", ModelProfile, ToolProfile, People)


def overlaid(base: Profile | None, changes: Profile) -> Profile:
    """`base`, with whatever `changes` does not leave out."""
    if base is None:
        return changes
    stated = {k: v for k, v in asdict(changes, recurse=False).items() if v is not None}
    return evolve(base, **stated)
