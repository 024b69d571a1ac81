"""Runs a test on asyncio, and checks that it leaves nothing behind."""

import asyncio
import functools
import gc
import threading

import pytest
import trio

_HANG_SECONDS = 120
_EXIT_SECONDS = 5


def own_threads():
    """Trio's idle workers are left out, since they end by themselves."""
    return {each for each in threading.enumerate() if not each.name.startswith("Trio thread")}


def assert_no_thread_but(threads):
    """One that has done its last work may still be on its way out."""
    for thread in own_threads() - threads:
        thread.join(_EXIT_SECONDS)
    assert own_threads() <= threads


def run_cleanly(main, loop_factory=None):
    complaints, threads = [], own_threads()

    async def checked():
        asyncio.get_running_loop().set_exception_handler(lambda _, what: complaints.append(what))
        async with asyncio.timeout(_HANG_SECONDS):
            await main()
        assert asyncio.all_tasks() == {asyncio.current_task()}
        assert not trio.lowlevel.in_trio_run()
        gc.collect(1)

    with asyncio.Runner(loop_factory=loop_factory) as runner:
        runner.run(checked())
    assert not complaints
    assert_no_thread_but(threads)


def on_asyncio(test):
    """Decorate an async test. It runs on asyncio's own loop, and then on uvloop."""

    @pytest.mark.usefixtures("loop_factory")
    @functools.wraps(test)
    def run(**fixtures):
        run_cleanly(functools.partial(test, **fixtures), _factories[-1])

    return run


_factories = []


@pytest.fixture(params=["asyncio", "uvloop"])
def loop_factory(request):
    _factories.append(pytest.importorskip(request.param).new_event_loop)
    yield _factories[-1]
    _factories.pop()


async def turns(count):
    """Let the loop go round so many times."""
    for _ in range(count):
        await asyncio.sleep(0)


class Teller:
    """An asyncio tool that waits for ever, and whose rollback waits for `may_roll_back`."""

    def __init__(self, *, patient=False):
        self.started, self.rolling_back = asyncio.Event(), asyncio.Event()
        self.may_roll_back = asyncio.Event()
        self.rolled_back = False
        self.task = None
        if not patient:
            self.may_roll_back.set()

    async def pay(self) -> str:
        """Pay."""
        self.task = asyncio.current_task()
        self.started.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.rolling_back.set()
            await asyncio.sleep(0)
            await self.may_roll_back.wait()
            self.rolled_back = True
