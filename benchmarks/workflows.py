"""Measure what a workflow's nodes cost, in CPU time and through the public API.

    python benchmarks/workflows.py [memory] [sqlite] [langgraph]

Each figure is the median of fresh processes, taken in turns. It covers defining the graph and
running it, after a warm-up. Every node is an agent whose scripted model answers at once.
The exit status is 1 if a target is missed.
"""

import argparse
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import venvs
from harness.catalogue import PEERS

HERE = Path(__file__).resolve().parent
MOST_GROWTH = 1.5
MOST_OF_LANGGRAPH = 0.5


def greenroom(*arguments):
    return [sys.executable, "-m", "graphs.with_greenroom", *map(str, arguments)]


def medians(commands, repeats):
    """For each command, the median of each figure that it prints."""
    rounds = [
        [subprocess.check_output(command, cwd=HERE).split() for command in commands]
        for _ in range(repeats)
    ]
    return [
        [statistics.median(map(float, figures)) for figures in zip(*outputs, strict=True)]
        for outputs in zip(*rounds, strict=True)
    ]


def scaling(store, options):
    growths = []
    for shape in ("chain", "fan-out"):
        commands = [greenroom(shape, count, store) for count in (1_000, 10_000)]
        (small, small_gc), (large, large_gc) = medians(commands, options.repeats)
        growths.append(large / 10 / small)
        print(
            f"{shape}, {store}: {small:.2f} ms a node at 1,000, {large / 10:.2f} at 10,000; "
            f"{growths[-1]:.2f} times as much (target: at most {MOST_GROWTH}). "
            f"Of that the garbage collector took {small_gc:.2f} and {large_gc / 10:.2f}.",
            flush=True,
        )
    return max(growths) <= MOST_GROWTH


def langgraph(options):
    python = venvs.set_up(options.venvs.absolute() / "langgraph", PEERS["langgraph"].pins)
    theirs = [[python, "-m", "graphs.with_langgraph", each, "1000"] for each in ("agent", "model")]
    (ours, _), (agents,), (models,) = medians([greenroom("list", 1_000), *theirs], options.repeats)
    print(
        f"a fan-out of 1,000 agents: {ours:.2f} s, and {agents:.2f} s in LangGraph; "
        f"{ours / agents:.2f} of its time (target: at most {MOST_OF_LANGGRAPH})\n"
        f"LangGraph with bare model calls in place of agents: {models:.2f} s"
    )
    return ours / agents <= MOST_OF_LANGGRAPH


PARTS = {
    "memory": partial(scaling, "memory"),
    "sqlite": partial(scaling, "sqlite"),
    "langgraph": langgraph,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--venvs", type=Path, default=HERE.parent / ".venv-peers")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)!r}")
    verdicts = [PARTS[name](options) for name in options.parts or PARTS]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
