"""What the virtual loop makes deterministic, and what it refuses."""

import asyncio
import contextlib
import signal
import threading

import pytest

from greenroom.simulation import SimulationError, explore, simulate
from support.asyncio_tools import using


def test_the_order_in_which_a_task_group_cancels_is_the_seeds():
    async def fail_together() -> str:
        order = []

        async def child(name):
            try:
                await asyncio.sleep(10)
            finally:
                order.append(name)

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(1), asyncio.TaskGroup() as group:
                for name in "abcdef":
                    group.create_task(child(name))
        return "".join(order)

    # Each is run twice, and would fail if the two differed.
    orders = {simulate(using(fail_together), seed=seed).result for seed in range(4)}
    assert len(orders) > 1
    assert {"".join(sorted(order)) for order in orders} == {"abcdef"}


def test_a_lock_in_a_modules_globals_serves_one_run_after_another():
    lock = asyncio.Lock()

    async def turn():
        async with lock:
            await asyncio.sleep(1)

    async def contend() -> None:
        await asyncio.gather(turn(), turn())

    explore(using(contend), seeds=3, invariants=[lambda trace: trace.seconds == 2])


def test_work_for_a_thread_runs_inline_with_no_loop_and_its_error_comes_back():
    async def offload() -> str:
        with pytest.raises(RuntimeError, match="no running event loop"):
            await asyncio.to_thread(asyncio.get_running_loop)
        return await asyncio.get_running_loop().run_in_executor(None, str.upper, "done")

    assert simulate(using(offload)).result == "DONE"


def test_a_dropped_async_generator_is_closed_on_the_loop():
    async def peek() -> str:
        closed = asyncio.Event()

        async def rows():
            try:
                yield "row"
            finally:
                await asyncio.sleep(1)
                closed.set()

        first = await anext(rows())
        await closed.wait()
        return first

    assert simulate(using(peek), runs_on="asyncio").result == "row"


def test_an_error_in_a_callback_is_logged_as_asyncio_does(caplog):
    async def careless() -> None:
        asyncio.get_running_loop().call_later(1, int, "x")
        await asyncio.sleep(2)

    simulate(using(careless))
    assert {record.exc_info[0] for record in caplog.records} == {ValueError}


@pytest.mark.parametrize("in_a_child", [False, True])
def test_ctrl_c_in_a_tool_ends_the_simulation_and_leaves_nothing(in_a_child):
    async def press():
        await asyncio.sleep(1)
        signal.raise_signal(signal.SIGINT)

    async def work() -> None:
        await (asyncio.create_task(press()) if in_a_child else press())

    with pytest.raises(KeyboardInterrupt):
        simulate(using(work))


async def connect() -> None:
    with contextlib.suppress(Exception):
        await asyncio.open_connection("127.0.0.1", 9)


async def spawn() -> None:
    await asyncio.create_subprocess_exec("true")


async def call_back() -> None:
    loop = asyncio.get_running_loop()
    nothing = asyncio.sleep(0)
    with contextlib.closing(nothing):
        await asyncio.to_thread(lambda: asyncio.run_coroutine_threadsafe(nothing, loop).result())


async def query() -> None:
    """As aiosqlite does."""
    loop, answered = asyncio.get_running_loop(), asyncio.Event()
    async with asyncio.timeout(5):
        threading.Thread(target=loop.call_soon_threadsafe, args=[answered.set]).start()
        await answered.wait()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (connect, r"(?s)uses the network.*test_loop.py:\d+: await asyncio.open_connection"),
        (spawn, "uses a subprocess"),
        (call_back, "cannot wait for the event loop"),
        (query, "a thread of its own"),
    ],
)
def test_the_real_world_is_refused(function, message):
    with pytest.raises(SimulationError, match=message):
        simulate(using(function))
