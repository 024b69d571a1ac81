"""How a long session's bytes grow, and how soon it is ready for its next turn."""

import gc

from greenroom import Agent, open_runtime
from greenroom.simulation import Call, FunctionModel
from stored.figures import Times, judge

TURNS = 5000
TURNS_PER_RUN = 10
REPEATS = 9


async def add(a: int, b: int) -> int:
    return a + b


def reply(request):
    """Each run is nine calls and an answer."""
    turn = len(request.messages) // 2
    return Call("add", a=turn, b=1) if (turn + 1) % TURNS_PER_RUN else f"That makes {turn}."


class TimedModel(FunctionModel):
    """It notes the time first, since a scripted model then checks the whole history."""

    first_called = None

    async def reply(self, *arguments):
        self.first_called = self.first_called or Times.now()
        return await super().reply(*arguments)


def counter():
    return Agent(TimedModel(reply), name="counter", tools=[add])


async def write(path, turns):
    """The bytes of a store with one session of so many turns."""
    async with open_runtime(store=f"sqlite:///{path}") as runtime:
        session = runtime.session(counter(), id="long")
        for _ in range(turns // TURNS_PER_RUN):
            assert (await session.run("Count on.")).usage.model_calls == TURNS_PER_RUN
    return sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*"))


async def time_to_read(path):
    async with open_runtime(store=f"sqlite:///{path}") as runtime:
        session = runtime.session(counter(), id="long")
        gc.collect()
        began = Times.now()
        messages = await session.history()
        took = Times.now() - began
    assert len(messages) >= 2 * TURNS
    return took


async def time_to_next_turn(path):
    agent = counter()
    async with open_runtime(store=f"sqlite:///{path}") as runtime:
        session = runtime.session(agent, id="long")
        gc.collect()
        began = Times.now()
        await session.run("Count on.")
    assert len(agent.model.requests[0].messages) > 2 * TURNS
    return agent.model.first_called - began


async def measure(folder):
    path = folder / "long.db"
    empty = await write(folder / "empty.db", 0)
    short = await write(folder / "short.db", TURNS // 10) - empty
    long = await write(path, TURNS) - empty
    print(f"Bytes beyond an empty store: {short:,} for {TURNS // 10} turns, {long:,} for {TURNS:,}")
    is_linear = judge("ratio", long / short, at_most=12)

    samples = [(await time_to_read(path), await time_to_next_turn(path)) for _ in range(REPEATS)]
    read, ready = (Times.median(each) for each in zip(*samples, strict=True))
    print(f"{TURNS:,} turns in a new runtime: history() takes {read}, the next model call {ready}")
    on_the_wall = judge("ratio", ready.wall / read.wall, at_most=2)
    return judge("ratio of CPU", ready.cpu / read.cpu, at_most=2) and on_the_wall and is_linear
