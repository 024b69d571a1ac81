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
RUNS_PER_WORKER = 16
WARM_UP_SECONDS = 3


async def keep_running(runtime):
    while True:
        outcome = await runtime.session(cruncher).run("Go.")
        assert outcome.usage.tool_calls == TURNS


async def measure(seconds):
    """The turns that are stored in a second, and the share of the time that a writer is at it."""
    # The ledger has an intent and an outcome for each call, and a turn has one call.
    turns = "SELECT count(*) / 2.0 FROM greenroom.ledger"
    is_writing = "SELECT count(*) > 0 FROM pg_stat_activity WHERE backend_xid IS NOT NULL"
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as db:
        (before,), began, samples = db.execute(turns).fetchone(), trio.current_time(), []
        while trio.current_time() < began + seconds:
            await trio.sleep(0.1)
            samples += db.execute(is_writing).fetchone()
        (after,) = db.execute(turns).fetchone()
    return float(after - before) / (trio.current_time() - began), statistics.mean(samples)


async def scaling(cluster, runtime, seconds):
    rates = []
    for workers in (1, 2):
        await cluster.add_workers(open_worker)
        async with trio.open_nursery() as nursery:
            for _ in range(RUNS_PER_WORKER * workers):
                nursery.start_soon(keep_running, runtime)
            await trio.sleep(WARM_UP_SECONDS)
            rate, writing = await measure(seconds)
            nursery.cancel_scope.cancel()
        rates.append(rate)
        print(f"{workers} worker(s): {rate:.1f} turns a second, write lock held {writing:.0%}")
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
            passed = await scaling(cluster, runtime, options.seconds)
        else:
            passed = await faults(cluster, runtime, options.sessions)
    await cluster.drain(*(worker.name for worker in await cluster.workers()))
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("trial", choices=["scaling", "faults"])
    parser.add_argument("--seconds", type=float, default=60, help="how long scaling measures each")
    parser.add_argument("--sessions", type=int, default=300, help="how many faults begins with")
    options = parser.parse_args()
    if not os.environ.get("GREENROOM_WITH_RAY"):
        parser.error("run it through tests/support/with_ray.py")
    import ray

    ray.init(address="auto")
    sys.exit(0 if trio.run(main, options) else 1)
