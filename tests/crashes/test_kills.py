"""Real processes under load, which are killed, paused and replaced."""

import os
import signal
import sqlite3
from contextlib import closing

import trio
from crashes.audit import READER, read_effects
from crashes.fleet import open_fleet
from crashes.kills import finish, kill_at_random, restart_the_server

from greenroom import open_runtime


async def test_a_process_is_killed_again_and_again(durable, tmp_path):
    trees = 100 if durable.startswith("sqlite") else 20
    async with open_fleet(durable, tmp_path, trees=trees) as fleet:
        await kill_at_random(fleet, 4)
        assert (await finish(fleet)).faults == {}


async def test_postgresql_is_restarted_under_load(postgres, postgres_server, tmp_path):
    async with open_fleet(postgres, tmp_path, trees=5, verdicts=["approve", "deny"]) as fleet:
        await fleet.start()
        await restart_the_server(fleet, postgres_server, 1)
        assert (await finish(fleet)).faults == {}


async def test_of_three_workers_one_is_killed_and_the_others_take_its_trees(durable, tmp_path):
    async with open_fleet(durable, tmp_path, trees=5) as fleet:
        workers = [await fleet.start() for _ in range(3)]
        await fleet.until(lambda: all(each.heard["effect"] for each in workers))
        await fleet.progress(workers[0], 1, "effect")
        await fleet.kill(workers[0])
        assert (await finish(fleet)).faults == {}


async def test_a_rolling_deploy_leaves_nothing_in_doubt_and_loses_no_waiter(durable, tmp_path):
    outputs = {}

    async def wait_for(name, order):
        outputs[name] = (await (await office.get_run(order.run)).wait()).output

    async with (
        open_fleet(durable, tmp_path, trees=5, verdicts=["approve", "deny"]) as fleet,
        open_runtime(store=durable) as office,
        trio.open_nursery() as waiters,
    ):
        old = await fleet.start()
        await fleet.progress(old, 1, "ended")
        new = await fleet.start()
        await fleet.progress(new, 1, "resumed")
        await fleet.progress(old, 1, "effect")
        awaited = {name: order for name, order in fleet.customers.orders.items() if order.run}
        for name, order in awaited.items():
            waiters.start_soon(wait_for, name, order)
        await fleet.retire(old)
        await fleet.progress(new, 1, "answered")
        findings = await finish(fleet)
    assert (findings.faults, findings.doubts, findings.repeats) == ({}, 0, 0)
    assert outputs == {name: f"{name} done" for name in awaited}
    assert old.log == new.log == []


def is_locked(store):
    """SQLite has one lock for writers, and nobody can take it from a process that is paused."""
    if not store.startswith("sqlite"):
        return False
    with closing(sqlite3.connect(store.removeprefix("sqlite:///"), timeout=0.1)) as db:
        try:
            db.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


async def pause(fleet, worker):
    while True:
        await fleet.progress(worker, 1, "effect")
        worker.process.send_signal(signal.SIGSTOP)
        flags = os.WSTOPPED | os.WNOWAIT
        await trio.to_thread.run_sync(os.waitid, os.P_PID, worker.process.pid, flags)
        if not await trio.to_thread.run_sync(is_locked, fleet.store):
            return fleet.pass_over(worker)
        worker.process.send_signal(signal.SIGCONT)


async def everything_stored(store, sessions):
    async with open_runtime(store=store) as runtime:
        handles = [runtime.session(READER, id=id) for id in sorted(sessions)]
        return [(await each.history(), (await each.ledger()).entries) for each in handles]


async def test_an_owner_paused_past_its_lease_cannot_write_and_stops(durable, tmp_path):
    async with open_fleet(durable, tmp_path, trees=5, lease=1) as fleet:
        sleeper = await fleet.start()
        await fleet.progress(sleeper, 1, "ended")
        await pause(fleet, sleeper)
        await fleet.start()
        await fleet.serve_everyone()
        sessions = {order.session for order in fleet.customers.orders.values()}
        sessions |= {effect["session"] for effect in await read_effects(fleet.file)}
        before = await everything_stored(durable, sessions)

        sleeper.log.clear()
        sleeper.process.send_signal(signal.SIGCONT)
        await fleet.until(lambda: any("lease_lost" in line for line in sleeper.log))
        assert (await finish(fleet)).faults == {}
    assert await everything_stored(durable, sessions) == before
