"""How likely each kind of fault is."""

from typing import Any, Self

from attrs import Attribute, evolve, field, frozen


def _check_chance(_: object, attribute: "Attribute[Any]", value: object) -> None:
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        raise ValueError(f"Faults({attribute.name}={value!r}): give a chance from 0 to 1.")


@frozen(kw_only=True)
class Faults:
    """The chance of each fault at each model call, tool call, decision or store access.

    `cancel`, `unload`, `actor_crash` and `crash` can strike after any step, less often as a run
    goes on; at 1 they strike a few times in its first 200 steps. Each seed drops about half
    of the kinds and weights the others anew, except a kind that stands alone or has chance 1.
    Each kind fires a bounded number of times, and every delay ends.
    """

    model_latency: float = field(default=0.0, validator=_check_chance)
    """The model takes up to a minute longer."""
    model_rate_limit: float = field(default=0.0, validator=_check_chance)
    """The model refuses, with a Retry-After."""
    model_error: float = field(default=0.0, validator=_check_chance)
    """The model fails, mostly in a way that is retried."""
    cut_stream: float = field(default=0.0, validator=_check_chance)
    """The connection drops halfway through the reply."""
    malformed_call: float = field(default=0.0, validator=_check_chance)
    """A call in the reply is cut off, is not JSON, or names no tool."""
    tool_delay: float = field(default=0.0, validator=_check_chance)
    """The tool takes up to a minute longer."""
    tool_failure: float = field(default=0.0, validator=_check_chance)
    """The tool raises instead of running."""
    tool_hang: float = field(default=0.0, validator=_check_chance)
    """The tool stalls for a day."""
    late_approval: float = field(default=0.0, validator=_check_chance)
    """A decision takes up to an hour to arrive."""
    missing_approval: float = field(default=0.0, validator=_check_chance)
    """A decision does not arrive for thirty days."""
    repeated_approval: float = field(default=0.0, validator=_check_chance)
    """A second decision follows the first."""
    slow_store: float = field(default=0.0, validator=_check_chance)
    """A write or a load takes up to ten seconds."""
    store_failure: float = field(default=0.0, validator=_check_chance)
    """A write reports failure, before or after it has landed."""
    cancel: float = field(default=0.0, validator=_check_chance)
    """Some run or child is cancelled."""
    unload: float = field(default=0.0, validator=_check_chance)
    """A tree that only waits leaves memory, and is loaded again when it has work."""
    actor_crash: float = field(default=0.0, validator=_check_chance)
    """Some actor dies, and its supervisor restarts it."""
    crash: float = field(default=0.0, validator=_check_chance)
    """The whole runtime dies with its unsynced writes, and a new one resumes."""

    @classmethod
    def typical(cls, **changes: float) -> Self:
        """Every kind, often enough that a few hundred seeds meet most pairs of them.

        `changes` replace some of the chances: `Faults.typical(crash=0)` leaves crashes out.
        """
        every_kind = cls(
            model_latency=0.5,
            model_rate_limit=0.1,
            model_error=0.1,
            cut_stream=0.1,
            malformed_call=0.1,
            tool_delay=0.4,
            tool_failure=0.1,
            tool_hang=0.05,
            late_approval=0.4,
            missing_approval=0.1,
            repeated_approval=0.3,
            slow_store=0.15,
            store_failure=0.05,
            cancel=0.4,
            unload=0.5,
            actor_crash=0.3,
            crash=0.3,
        )
        return evolve(every_kind, **changes)
