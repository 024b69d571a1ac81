"""However a program runs its loops, and however they end."""

import ast
import asyncio
import gc
import signal
import threading

import pytest
import trio

from greenroom import RuntimeClosed, open_runtime, tool
from greenroom.simulation import Call
from support.agents import scripted
from support.loops import Teller, assert_no_thread_but, on_asyncio, own_threads

# The first cell leaves the runtime open.
CELLS = [
    "opening = open_runtime(); runtime = await opening.__aenter__()",
    "run = await runtime.session(scripted('hello', 'again'), id='s').start('go')",
    "assert (await run.wait()).output == 'hello'",
    "assert (await scripted('alone').run('go')).output == 'alone'",
    "await opening.__aexit__(None, None, None)",
    "assert scripted('sync').run_sync('go').output == 'sync'",
]


@pytest.fixture(autouse=True)
def _nothing_is_left():
    threads = own_threads()
    yield
    assert not trio.lowlevel.in_trio_run()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert_no_thread_but(threads)


@pytest.fixture
def loop(loop_factory):
    loop = loop_factory()
    yield loop
    loop.close()


def paying(teller):
    return scripted(Call("pay"), "paid", tools=[teller.pay])


def test_a_notebook_runs_each_cell_in_a_task_of_its_own(loop):
    names = {"open_runtime": open_runtime, "scripted": scripted}

    async def execute(cell):
        code = compile(cell, "cell", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if (coroutine := eval(code, names)) is not None:
            await coroutine

    for cell in CELLS:
        loop.run_until_complete(execute(cell))
    assert not asyncio.all_tasks(loop)


@on_asyncio
async def test_run_sync_will_not_freeze_an_open_runtime():
    async with open_runtime():
        with pytest.raises(RuntimeError, match=r"await agent\.run"):
            scripted("done").run_sync("go")


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.mark.parametrize("as_its_thread_starts", [False, True])
def test_ctrl_c_cancels_run_sync_in_a_notebook(monkeypatch, as_its_thread_starts):
    story, start = [], threading.Thread.start

    async def pay() -> None:
        try:
            press_ctrl_c()
            await trio.sleep_forever()
        finally:
            story.append("rolled back")

    def start_and_linger(thread):
        start(thread)
        while thread.name.startswith("greenroom"):
            threading.Event().wait(0.01)

    if as_its_thread_starts:
        monkeypatch.setattr(threading.Thread, "start", start_and_linger)

    async def cell():
        with pytest.raises(KeyboardInterrupt):
            scripted(Call("pay"), tools=[pay]).run_sync("go")
        assert story == ["rolled back"]

    with asyncio.Runner() as runner:
        runner.get_loop().run_until_complete(cell())


def test_ctrl_c_under_asyncio_run_cancels_the_run_and_is_raised(loop_factory):
    teller = Teller()

    async def main():
        pressing = asyncio.create_task(teller.started.wait())
        pressing.add_done_callback(lambda _: press_ctrl_c())
        await paying(teller).run("go")

    with pytest.raises(KeyboardInterrupt), asyncio.Runner(loop_factory=loop_factory) as runner:
        runner.run(main())
    assert teller.rolled_back


def test_ctrl_c_in_a_step_of_trio_stops_a_bare_loop_and_breaks_nothing(loop):
    @tool(runs_on="trio")
    async def press() -> str:
        signal.raise_signal(signal.SIGINT)
        return "pressed"

    task = loop.create_task(scripted(Call("press"), "done", tools=[press]).run("go"))
    with pytest.raises(KeyboardInterrupt):
        loop.run_until_complete(task)
    assert loop.run_until_complete(task).output == "done"


@pytest.mark.parametrize("holder", ["a task", "nobody"])
def test_the_end_of_asyncio_run_closes_a_runtime_that_was_left_open(holder, loop_factory):
    teller, kept = Teller(), []

    async def main():
        if holder == "a task":
            kept.append(asyncio.create_task(paying(teller).run("go")))
        else:
            kept.append(opening := open_runtime())
            await (await opening.__aenter__()).session(paying(teller)).start("go")
        await teller.started.wait()

    with asyncio.Runner(loop_factory=loop_factory) as runner:
        runner.run(main())
    assert teller.task.done()


def test_a_runtime_whose_loop_was_closed_under_it_is_closed_by_the_next():
    teller, loop = Teller(), asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)  # It complains of the tasks that were left.

    async def pay() -> None:
        teller.started.set()
        await asyncio.Event().wait()

    opening = open_runtime()
    runtime = loop.run_until_complete(opening.__aenter__())
    loop.run_until_complete(runtime.session(scripted(Call("pay"), tools=[pay])).start("go"))
    loop.run_until_complete(teller.started.wait())
    loop.close()

    assert scripted("sync").run_sync("go").output == "sync"
    assert asyncio.run(scripted("next").run("go")).output == "next"
    with pytest.raises(RuntimeClosed):
        asyncio.run(runtime.resume())
    del opening, runtime
    gc.collect()


def test_loops_that_take_turns_in_one_thread_share_trio(loop):
    opening = open_runtime()
    runtime = loop.run_until_complete(opening.__aenter__())
    for _ in range(2):
        assert asyncio.run(scripted("other").run("go")).output == "other"
        assert loop.run_until_complete(runtime.session(scripted("own")).run("go")).output == "own"
    loop.run_until_complete(opening.__aexit__(None, None, None))


@on_asyncio
async def test_a_loop_in_another_thread_can_use_the_handles_and_cancel():
    teller, home = Teller(), asyncio.get_running_loop()

    async def elsewhere():
        caller = asyncio.create_task(runtime.session(paying(teller)).run("go"))
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(teller.started.wait(), home))
        caller.cancel()
        await asyncio.wait([caller])
        return caller.cancelled() and teller.rolled_back

    async with open_runtime() as runtime:
        assert await asyncio.to_thread(asyncio.run, elsewhere())
    assert teller.task.get_loop() is home


@on_asyncio
async def test_runtimes_open_as_others_close():
    async def one_after_another(delay):
        for _ in range(3):
            for _ in range(delay):
                await asyncio.sleep(0)
            assert (await scripted("done").run("go")).output == "done"

    await asyncio.gather(*map(one_after_another, (0, 31, 67)))


@on_asyncio
async def test_errors_leave_open_runtime_as_they_were_raised():
    with pytest.raises(ValueError, match="lease"):
        async with open_runtime(lease=0):
            pass
    with pytest.raises(KeyError):
        async with open_runtime():
            raise KeyError
