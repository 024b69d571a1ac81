"""What a policy is shown, and what it answers."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Literal, Self, TypeAlias

from attrs import frozen

from greenroom.effects._requests.request import EffectRequest
from greenroom.effects._tools.context import Context
from greenroom.kernel import Risk

_MILDEST_FIRST = ("allow", "ask", "deny")


@frozen
class Ruling:
    """A policy's answer. Of several the strictest wins, so allowing overrules nothing."""

    verdict: Literal["allow", "ask", "deny"]
    reason: str = ""

    @classmethod
    def allow(cls) -> Self:
        """This policy has no objection."""
        return cls("allow")

    @classmethod
    def ask(cls, reason: str) -> Self:
        """A person must approve, and reads `reason`."""
        return cls("ask", str(reason))

    @classmethod
    def deny(cls, reason: str) -> Self:
        """It must not run, whoever approves. The model reads `reason`."""
        return cls("deny", str(reason))


def strictest(rulings: Iterable[Ruling]) -> Ruling:
    """The first of the strictest."""
    return max(rulings, key=lambda ruling: _MILDEST_FIRST.index(ruling.verdict))


@frozen
class Assessment:
    """An executor's own view of a request: how risky its payload is, and whether it may run."""

    risk: Risk = Risk.LOW
    ruling: Ruling = Ruling.allow()


@frozen(kw_only=True)
class Review:
    """The `request` that `tool` returned, with the `risk` that the harness found in it."""

    request: EffectRequest
    risk: Risk
    tool: str
    context: Context[Any]


Policy: TypeAlias = Callable[[Review], Awaitable[Ruling | None] | Ruling | None]
