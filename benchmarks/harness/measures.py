"""The rows of the table: where each figure comes from, and Greenroom's target for it."""

from typing import Literal, NamedTuple

from harness.catalogue import FACTOR, SCENARIOS


class Target(NamedTuple):
    """A bound on Greenroom's figure, as a multiple of that of `against`, or else as it stands.

    `against` is the name of a peer, or "fastest" for the framework with the highest figure.
    """

    bound: Literal["at least", "at most"]
    times: float
    against: str | None = None


class Measure(NamedTuple):
    title: str
    scenario: str
    key: str
    format: str
    target: Target | None = None
    of_worst_run: bool = False


_TURNS, _CANCELLED = SCENARIOS["growth"].turns, SCENARIOS["cancel"].sessions
_FEW, _CHILDREN = SCENARIOS["crowd"].sessions, SCENARIOS["fairness"].sessions

IN_MEMORY = Measure(
    "Turns per CPU second, in memory",
    "throughput",
    "turns_per_cpu_s",
    ",.0f",
    Target("at least", 1.5, "fastest"),
)
DURABLE = Measure(
    "Turns per CPU second, durable",
    "durable",
    "turns_per_cpu_s",
    ",.0f",
    Target("at least", 15, "fastest"),
)
OVER_HTTP = Measure(
    "Turns per CPU second, over HTTP",
    "http",
    "turns_per_cpu_s",
    ",.0f",
    Target("at least", 2, "fastest"),
)
MEASURES = (
    IN_MEMORY,
    DURABLE,
    OVER_HTTP,
    Measure(
        f"Cost of a turn at {FACTOR * _TURNS:,} turns, against at {_TURNS}",
        "growth",
        "growth",
        ".2f",
        Target("at most", 1.2),
    ),
    Measure(
        f"Cost of a turn with {FACTOR * _FEW:,} sessions in flight, against {_FEW:,}",
        "crowd",
        "growth",
        ".2f",
        Target("at most", 2),
    ),
    Measure(
        "KiB per session waiting on a model",
        "cancel",
        "kib_per_session",
        ".1f",
        Target("at most", 1, "agno"),
    ),
    Measure(
        f"CPU seconds to cancel {_CANCELLED:,} sessions",
        "cancel",
        "cpu_s",
        ".2f",
        Target("at most", 1.5, "trio"),
    ),
    Measure(
        "Tasks and model calls left after that",
        "cancel",
        "left",
        ",",
        Target("at most", 0),
        of_worst_run=True,
    ),
    Measure(
        "CPU seconds to import and build an agent",
        "import",
        "cpu_s",
        ".2f",
        Target("at most", 1, "autogen"),
    ),
    Measure(
        "Turns per CPU second from asyncio, against native: tools on trio",
        "asyncio",
        "trio_tools",
        ".2f",
        Target("at least", 0.8),
    ),
    Measure("The same, with asyncio tools", "asyncio", "asyncio_tools", ".2f"),
    Measure("KiB stored per session", "durable", "kib_per_session", ".1f"),
    Measure("p99 of a quiet session's turn, in ms", "fairness", "alone_p99_ms", ",.1f"),
    Measure(
        f"The same, beside a flood of {_CHILDREN:,} children", "fairness", "flooded_p99_ms", ",.1f"
    ),
)
