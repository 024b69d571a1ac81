"""Kill a process that runs 100 agent trees, again and again, and audit what is left.

    PYTHONPATH=tests python -m crashes.kills --kills 300 --store sqlite --seed 1

The seed fixes the verdicts and how far each process gets. Where exactly the signal finds it is up
to the system. The exit status is 1 if a promise was broken.
"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

import trio
from crashes.audit import audit
from crashes.fleet import open_fleet

from support.postgres import running_server

# After which report a process is killed, and how many more of that kind it may make at most.
MOMENTS = [
    ("opening", 0),
    ("effect", 100),
    ("opened", 0),
    ("effect", 20),
    ("ended", 60),
    ("thinking", 20),
    ("effect", 300),
    ("acknowledged", 100),
    ("thinking", 600),
    ("asked", 60),
]
# Opening a store and evicting the dead make no reports, and take about this long.
START_UP_SECONDS = 0.03


async def kill_at_random(fleet, kills, *, workers=1):
    """Keep `workers` running and kill one at a time, at each sort of moment in turn."""
    random = fleet.random
    alive = [await fleet.start() for _ in range(workers - 1)]
    for kind, most in islice(cycle(MOMENTS), kills):
        alive.append(await fleet.start())
        victim = alive.pop(random.randrange(len(alive)) if most else -1)
        await fleet.progress(victim, random.randint(1, max(1, most)), kind)
        if not most:
            await trio.sleep(random.uniform(0, START_UP_SECONDS))
        await fleet.kill(victim)
    if not alive:
        await fleet.start()


async def restart_the_server(fleet, server, restarts):
    """Crash it under a busy worker, which must go on by itself. The worker must be running."""
    worker = next(each for each in fleet.workers if not each.has_exited)
    for _ in range(restarts):
        await fleet.progress(worker, fleet.random.randint(1, 100), "effect")
        await trio.to_thread.run_sync(server.restart)
        await fleet.progress(worker, 1, "ended")


async def finish(fleet):
    """Let every run end, send the workers home, and audit."""
    await fleet.serve_everyone()
    for worker in fleet.workers:
        if not worker.has_exited:
            await fleet.retire(worker)
    return await audit(fleet.store, fleet.file, fleet.customers.orders)


async def main(options, store, folder, server):
    began = time.monotonic()
    async with open_fleet(store, folder, seed=options.seed, trees=options.trees) as fleet:
        await kill_at_random(fleet, options.kills, workers=options.workers)
        await restart_the_server(fleet, server, options.restarts)
        findings = await finish(fleet)
    print(
        f"{options.store}, seed {options.seed}: {fleet.kills} kills, "
        f"{options.restarts} restarts of the server, {findings.runs} runs, "
        f"{findings.effects} effects ({findings.repeats} repeats of the repeatable tool), "
        f"{findings.doubts} calls in doubt, {time.monotonic() - began:.0f} s"
    )
    for fault, cases in findings.faults.items():
        print(f"{fault}: {len(cases)}, such as {cases[0]}")
    return bool(findings.faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument("--store", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--workers", type=int, default=1, help="how many run at once")
    parser.add_argument("--restarts", type=int, default=0, help="of PostgreSQL, after the kills")
    options = parser.parse_args()
    if options.restarts and options.store != "postgresql":
        parser.error("--restarts needs --store postgresql")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store, server = f"sqlite:///{folder}/shop.db", None
        if options.store == "postgresql":
            server = stack.enter_context(running_server())
            store = stack.enter_context(server.database())
        sys.exit(trio.run(main, options, store, folder, server))
