"""The mean wait that a what-if study finds at an M/M/c model, beside Erlang C."""

import argparse
import math
import resource
import time
from statistics import fmean

from greenroom import Agent
from greenroom.simulation import Distribution, ModelProfile, WhatIf

LOAD = 0.7
MODEL = "openai:gpt-5-mini"


def erlang_wait(servers: int, load: float) -> float:
    """The mean wait, where the mean service takes one second."""
    offered = servers * load
    all_busy = offered**servers / math.factorial(servers) / (1 - load)
    some_free = sum(offered**busy / math.factorial(busy) for busy in range(servers))
    return all_busy / (all_busy + some_free) / (servers - offered)


def measured_wait(servers: int, arrivals: int, seed: int) -> float:
    """The same, on the runtime's own limiter."""
    profile = ModelProfile(reply="ok", latency=Distribution.exponential(1), max_concurrency=servers)
    study = WhatIf(Agent(MODEL), "Hello", rate=servers * LOAD, models={MODEL: profile})
    return study.run(arrivals=arrivals, warm_up=1000, seed=seed)["baseline"].queue(MODEL).wait.mean


def main() -> None:
    """Print a line for each seed, and their mean."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--arrivals", type=int, default=100_000)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for servers in options.servers:
        theory, waits = erlang_wait(servers, LOAD), []
        for seed in range(options.seeds):
            began = time.process_time()
            waits.append(measured_wait(servers, options.arrivals, seed))
            print(
                f"c={servers} seed {seed}: {waits[-1]:.4f} s, {waits[-1] / theory - 1:+.1%}; "
                f"{time.process_time() - began:.0f} s of CPU, "
                f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MiB",
                flush=True,
            )
        print(f"c={servers}: Erlang C {theory:.4f} s, all seeds {fmean(waits) / theory - 1:+.1%}")


if __name__ == "__main__":
    main()
