"""The same code does the same on asyncio's own loop and in the simulator."""

import asyncio
import contextlib
import selectors

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greenroom import open_runtime
from greenroom.simulation import simulate
from support.asyncio_tools import calling, using


class HurriedLoop(asyncio.SelectorEventLoop):
    """asyncio's loop, which skips its waits. As on a real clock, no two readings are equal."""

    def __init__(self):
        self.seconds, self._drift = 0, 0.0
        selector = selectors.DefaultSelector()
        selector.select = self._skip
        super().__init__(selector)

    def time(self):
        self._drift += 1e-7
        return self.seconds + self._drift

    def _skip(self, timeout):
        assert timeout is not None, "The program is deadlocked."
        self.seconds += round(timeout)
        return []


SECONDS = st.integers(0, 3)
STATEMENTS = st.recursive(
    st.tuples(st.just("sleep"), SECONDS) | st.tuples(st.sampled_from(["fail", "set", "wait"])),
    lambda inner: (
        st.tuples(st.sampled_from(["locked", "shield", "spawn"]), inner)
        | st.tuples(st.sampled_from(["then", "gather", "group", "finally", "race"]), inner, inner)
        | st.tuples(st.sampled_from(["timeout", "wait_for"]), SECONDS, inner)
    ),
    max_leaves=12,
)


class Machine:
    """Runs statements, and logs when each begins and how it ends."""

    def __init__(self):
        self._log, self._tasks = [], []
        self._lock, self._event = asyncio.Lock(), asyncio.Event()
        self._now = asyncio.get_running_loop().time

    async def main(self, statements):
        for number, statement in enumerate(statements):
            self._spawn(statement, str(number))
        await asyncio.sleep(20)
        while live := [task for task in self._tasks if not task.done()]:
            for task in live:
                task.cancel()
            await asyncio.sleep(10)
        for task in self._tasks:
            task.cancelled() or task.exception()
        return self._log

    def _spawn(self, statement, path, create_task=asyncio.create_task):
        self._tasks.append(task := create_task(self._logged(statement, path)))
        return task

    async def _logged(self, statement, path):
        self._log.append((round(self._now()), path, "begins"))
        try:
            await self._run(statement, f"{path}a", f"{path}b")
        except BaseException as error:
            self._log.append((round(self._now()), path, type(error).__name__))
            raise
        self._log.append((round(self._now()), path, "ends"))

    async def _run(self, statement, a, b):
        match statement:
            case "sleep", seconds:
                await asyncio.sleep(seconds)
            case ("fail",):
                raise ValueError
            case ("set",):
                self._event.set()
            case ("wait",):
                await self._event.wait()
            case "locked", body:
                async with self._lock:
                    await self._logged(body, a)
            case "shield", body:
                await asyncio.shield(self._spawn(body, a))
            case "spawn", body:
                self._spawn(body, a)
            case "then", first, second:
                await self._logged(first, a)
                await self._logged(second, b)
            case "gather", first, second:
                await asyncio.gather(self._spawn(first, a), self._spawn(second, b))
            case "group", child, body:  # One child, since asyncio cancels several in any order.
                async with asyncio.TaskGroup() as group:
                    group.create_task(self._logged(child, a))
                    await self._logged(body, b)
            case "finally", body, clean_up:
                try:
                    await self._logged(body, a)
                finally:
                    await self._logged(clean_up, b)
            case "race", first, second:
                rivals = [self._spawn(first, a), self._spawn(second, b)]
                await asyncio.wait(rivals, return_when=asyncio.FIRST_COMPLETED)
                for rival in rivals:
                    rival.cancel()
            case "timeout", seconds, body:
                async with asyncio.timeout(seconds):
                    await self._logged(body, a)
            case "wait_for", seconds, body:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._spawn(body, a), seconds)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(STATEMENTS, min_size=2, max_size=4), st.integers(0, 99))
def test_random_programs_give_the_same_events_in_the_same_order(statements, seed):
    logs = []

    async def program() -> None:
        logs.append(await Machine().main(statements))

    with asyncio.Runner(loop_factory=HurriedLoop) as runner:
        runner.run(program())
    simulate(using(program), seed=seed, runs_on="asyncio")
    real, *simulated = logs
    assert simulated == [real, real]


async def rolls_back(log, stop):
    try:
        await stop()
    except asyncio.CancelledError:
        await asyncio.sleep(0)
        log.append("rolled back")
        raise


async def returns_anyway(log, stop):
    with contextlib.suppress(asyncio.CancelledError):
        await stop()
    await asyncio.sleep(0)
    return "made it"


async def fails_in_its_clean_up(log, stop):
    try:
        await stop()
    finally:
        raise ValueError


async def has_a_group(log, stop):
    async with asyncio.TaskGroup() as group:
        group.create_task(rolls_back(log, stop))


async def is_shielded(log, stop):
    await asyncio.shield(rolls_back(log, stop))


@pytest.mark.parametrize("through", ["the run", "its caller"])
@pytest.mark.parametrize(
    "body", [rolls_back, returns_anyway, fails_in_its_clean_up, has_a_group, is_shielded]
)
def test_a_cancel_has_the_same_effect_as_in_a_real_runtime(body, through):
    async def scenario(runtime):
        log, stopped, released = [], asyncio.Event(), asyncio.Event()

        async def stop():
            stopped.set()
            await released.wait()
            log.append("released")

        async def work() -> str | None:
            return await body(log, stop)

        session = runtime.session(calling(work))
        if through == "the run":
            run = await session.start("Go")
            await stopped.wait()
            log.append((await run.cancel()).termination)
        else:
            caller = asyncio.create_task(session.run("Go"))
            await stopped.wait()
            caller.cancel()
            await asyncio.wait([caller])
            log.append(caller.cancelled())
        released.set()
        return log, [(message.role, message.text) for message in await session.history()]

    async def for_real():
        async with open_runtime() as runtime:
            return await scenario(runtime)

    assert simulate(scenario).result == asyncio.run(for_real())
