"""Measures and tries a local Ray cluster, which only this script may start:

    python tests/support/with_ray.py python benchmarks/cluster.py scaling
    python tests/support/with_ray.py python benchmarks/cluster.py faults

`scaling` compares two workers with one, on tools that compute. `faults` kills one of three workers
and pauses another past its lease, under load, and audits every payment.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

import psycopg
import trio
from attrs import asdict
from clustered.agents import TOOL_SECONDS, TURNS, cruncher, open_worker
from clustered.drill import drill

from greenroom import open_runtime
from greenroom.cluster import Cluster

TARGET = 1.5
RUNS_IN_FLIGHT = 24
RUNS_PER_WORKER = 40


async def turns_per_second(runtime, runs):
    began = trio.current_time()
    async with runtime.map(cruncher, ["Go."] * runs, concurrency=RUNS_IN_FLIGHT) as results:
        turns = sum([result.outcome.usage.tool_calls async for result in results])
    assert turns == runs * TURNS
    return turns / (trio.current_time() - began)


async def sample_lock(samples):
    """Writers hold one row from the start of a batch to its commit."""
    query = "SELECT count(*) > 0 FROM pg_stat_activity WHERE backend_xid IS NOT NULL"
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as db:
        while True:
            samples.append(db.execute(query).fetchone()[0])
            await trio.sleep(0.05)


async def scaling(cluster, runtime, repeats):
    rates = []
    for workers in (1, 2):
        await cluster.add_workers(open_worker)
        await turns_per_second(runtime, 8)  # To warm up.
        runs, locked = RUNS_PER_WORKER * workers, []
        async with trio.open_nursery() as nursery:
            nursery.start_soon(sample_lock, locked)
            trials = [await turns_per_second(runtime, runs) for _ in range(repeats)]
            nursery.cancel_scope.cancel()
        rates.append(statistics.median(trials))
        print(f"{workers} worker(s): {rates[-1]:.1f} turns a second,", end=" ")
        print(f"with the store's write lock held {statistics.mean(locked):.0%} of the time")
    print(f"Two give {rates[1] / rates[0]:.2f} times as many as one; the target is {TARGET}.")
    print(f"Each turn's tool takes {TOOL_SECONDS * 1000:g} ms of CPU, on {os.cpu_count()} cores.")
    return rates[1] / rates[0] >= TARGET


async def faults(cluster, runtime, sessions):
    await cluster.add_workers(open_worker, 3)
    with tempfile.TemporaryDirectory() as folder, trio.fail_after(300):
        findings = await drill(cluster, runtime, Path(folder), sessions=sessions)
    for name, count in asdict(findings).items():
        print(f"{name.replace('_', ' '):<20}{count:>6}")
    return findings.passed


async def main(options):
    cluster = Cluster("benchmark")
    async with open_runtime(store=os.environ["DATABASE_URL"], cluster=cluster) as runtime:
        if options.trial == "scaling":
            passed = await scaling(cluster, runtime, options.repeats)
        else:
            passed = await faults(cluster, runtime, options.sessions)
    await cluster.drain(*(worker.name for worker in await cluster.workers()))
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("trial", choices=["scaling", "faults"])
    parser.add_argument("--repeats", type=int, default=3, help="scaling takes the median of these")
    parser.add_argument("--sessions", type=int, default=300, help="how many faults begins with")
    options = parser.parse_args()
    if not os.environ.get("GREENROOM_WITH_RAY"):
        parser.error("run it through tests/support/with_ray.py")
    import ray

    ray.init(address="auto")
    sys.exit(0 if trio.run(main, options) else 1)
