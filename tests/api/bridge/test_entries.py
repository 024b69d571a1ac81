"""Every public async entry works from asyncio. A new one fails here until a tour calls it."""

import asyncio
import importlib
import inspect
import re
import sys
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import httpx2
import pytest
import trio

from greenroom import Agent, Runtime, Skill, open_runtime, tool
from greenroom.actors._keys import StoredKeys
from greenroom.actors._runtime.past import Pages
from greenroom.effects import (
    ExecutionPolicy,
    Harness,
    InDoubt,
    LocalProcess,
    MemoryIdempotency,
    ReadFile,
    Workspace,
    invoke,
    open_harness,
)
from greenroom.effects._stores.memory.store import MemoryStore
from greenroom.memory import check_memory_bank
from greenroom.server import Server
from greenroom.serving import check_adapter
from greenroom.simulation import Call, FunctionModel, ScriptedModel
from greenroom.stores import Store, check_store
from greenroom.workflows import Reduce, Spawn, Workflow
from support.agents import add, scripted
from support.banks import VectorBank
from support.loops import run_cleanly

EXPORTS = Path(__file__).parents[1] / "exports"

OTHER_MODULES = {
    "greenroom.supervision": "It is a library for trio.",
    "greenroom.simulation": "It brings loops of its own.",
    "greenroom.cluster": "It needs Ray, so its own tests call it from asyncio.",
}
CALLED_BY_THE_RUNTIME = re.compile(
    r"(Store|MemoryBank)\.\w+|\w*Model\.reply|(?!OpenHarness)\w+\.(list_tools|perform)"
)


async def echo(request):
    await asyncio.sleep(0)
    return f"heard {request.messages[-1].text}"


@tool(idempotency=lambda order: order)
async def refund(order: int) -> str:
    await asyncio.sleep(0)
    raise InDoubt("The bank hung up.")


async def tour_of_runs(runtime, folder):
    agent = Agent(FunctionModel(echo), name="echo")
    assert (await agent.run("hi")).output == "heard hi"
    session = runtime.session(agent, id="talk")
    assert (await session.run("one")).output == "heard one"
    async with session.stream("two") as events:
        *_, last = [event async for event in events]
    assert last.outcome.output == "heard two"
    run = await runtime.get_run((await session.start("three")).id)
    assert (await run.wait()).output == (await run.cancel()).output == "heard three"
    assert (await run.status()).outcome.output == "heard three"
    async with run.events() as events, runtime.events() as notices:
        assert (await anext(events)).run_id == run.id
        assert (await anext(notices)).outcome.output == "heard one"
    assert len(await session.history()) == 6
    assert await session.resume() == await runtime.resume() == []


async def tour_of_approvals(runtime, folder):
    calls = [Call("add", a=1, b=2), Call("add", a=3, b=4)]
    session = runtime.session(scripted(calls, "done", tools=[tool(add, approval="required")]))
    run = await session.start("go")
    first, second = await runtime.approvals.next(), await runtime.approvals.next()
    assert await runtime.approvals.pending() == [first, second]
    await runtime.approvals.approve(first.id)
    await runtime.approvals.deny(second.id)
    await run.wait()
    assert sorted(m.result for m in await session.history() if m.role == "tool") == ["denied", "ok"]
    assert (await session.ledger()).entries


async def tour_of_doubts(runtime, folder):
    await runtime.session(scripted(Call("refund", order=1), "sorry", tools=[refund])).run("go")
    [doubt] = await runtime.doubts.pending()
    await runtime.doubts.settle(doubt.id, happened=False)
    for keys in (runtime.idempotency, MemoryIdempotency()):
        for order in (2, 3):
            await invoke(
                refund, {"order": order}, capabilities=[refund.capability], idempotency=keys
            )
        first, second = await keys.unsettled()
        await keys.settle(first, "refunded")
        await keys.release(second)
        assert await keys.unsettled() == []


async def tour_of_steering(runtime, folder):
    skill = Skill(name="sums", description="Sums.", instructions="Carry the one.")
    model = ScriptedModel(["done"])
    session = runtime.session(Agent(model, tools=[add], skills=[skill]))
    await session.unmount("add")
    await session.mount("add")
    await session.activate_skill("sums")
    await session.deactivate_skill("sums")
    await session.update_task(progress="Halfway.")
    await session.add_instructions("Be brief.")
    await session.add_knowledge("Tea is green.", key="tea")
    await session.remove_knowledge("tea")
    await session.compact()
    await session.signal("The shop has closed.")
    await session.run("go")
    assert "Be brief." in model.requests[0].instructions
    assert "The shop has closed." in model.requests[0].messages[-1].text


async def tour_of_teams(runtime, folder):
    agent = Agent(FunctionModel(echo), name="echo")
    ana, bo = runtime.session(agent, id="ana"), runtime.session(agent, id="bo")
    assert "one" in (await (await ana.send(bo, "one")).wait()).output
    assert "two" in (await ana.ask(bo, "two")).output
    await bo.subscribe("news")
    for run in await ana.publish("news", "three") + await runtime.publish("news", "three"):
        assert "three" in (await run.wait()).output
    await bo.unsubscribe("news")
    assert await runtime.publish("news", "four") == []

    async def rows():
        for row in "abc":
            await asyncio.sleep(0)
            yield row

    budget = runtime.budget("night")
    await budget.set(tokens=0)
    await budget.wait_empty()
    await budget.raise_by(tokens=10_000)
    async with runtime.map(agent, rows(), budget=budget) as batch:
        outputs = [each.outcome.output async for each in batch]
    assert sorted(outputs) == ["heard a", "heard b", "heard c"]
    assert (await budget.status()).spent_tokens > 0


async def tour_of_the_past(runtime, folder):
    session = runtime.session(scripted("done"), id="old")
    await session.run("go")
    await (await session.fork()).delete()
    await runtime.delete_session(await runtime.fork_session("old"))
    lines = [line async for line in session.export()]
    assert await runtime.prune(older_than=timedelta(days=1)) == 0
    await session.delete()

    async def download():
        for line in lines:
            await asyncio.sleep(0)
            yield line

    await runtime.import_session(download())
    assert [each.id async for each in runtime.sessions()] == ["old"]


async def tour_of_memory(runtime, folder):
    memories = runtime.memory()
    record = await memories.write("drink", "Green tea")
    assert [hit.record.id for hit in await memories.search("tea")] == [record.id]
    assert [each.id async for each in memories.list()] == [record.id]
    assert await memories.forget(record.id)


async def tour_of_workflows(runtime, folder):
    async def shout(draft: str) -> str:
        await asyncio.sleep(0)
        return draft.upper()

    nodes = [Spawn("draft", scripted("quiet"), "Write."), Reduce("loud", shout)]
    assert (await Workflow("flow", nodes).run("go")).output == "QUIET"


async def tour_of_effects(runtime, folder):
    (folder / "notes.txt").write_text("Buy tea.")
    async with open_harness(Harness(executors=[Workspace(folder)])) as harness:
        assert "read_file" in [each.name for each in await harness.tools()]
        assert "Buy tea." in (await harness.perform(ReadFile("notes.txt"))).text
        contract = tool(add)
        added = await harness.invoke(contract, {"a": 1, "b": 2}, capabilities=[contract.capability])
        assert added.output == 3
    policy = ExecutionPolicy(
        filesystem="cwd", network="allow", time_ms=60_000, capability_ceiling=["build.run"]
    )
    assert (await LocalProcess(folder).run(["echo", "built"], policy)).stdout == "built\n"


async def tour_of_the_server(runtime, folder):
    server = Server()
    client = httpx2.AsyncClient(transport=httpx2.ASGITransport(server), base_url="http://localhost")
    async with server.serving(runtime), client:
        assert (await client.get("/openapi.json")).status_code == 200


class AsyncioStore(MemoryStore):
    """Its writes need asyncio, as those of a database driver would."""

    write_nowait = Store.write_nowait

    async def write(self, batch):
        await asyncio.sleep(0)
        return [MemoryStore.write_nowait(self, each) for each in batch]


async def tour_of_ones_own_parts(runtime, folder):
    async def empty_store():
        return AsyncioStore()

    async def empty_bank():
        return VectorBank()

    await check_store(empty_store)
    await check_memory_bank(empty_bank)
    await check_adapter(invoke)
    async with open_runtime(store=AsyncioStore()) as own:
        assert (await own.session(scripted("done")).run("go")).output == "done"


TOURS = [each for name, each in list(globals().items()) if name.startswith("tour_of_")]


def take(tour, folder, *, store=None, loop_factory=None):
    async def main():
        async with open_runtime(store=store) as runtime:
            await tour(runtime, folder)

    run_cleanly(main, loop_factory)


@pytest.mark.parametrize("tour", [each for each in TOURS if each is not tour_of_ones_own_parts])
def test_under_uvloop_with_sqlite(tour, tmp_path):
    factory = pytest.importorskip("uvloop").new_event_loop
    take(tour, tmp_path, store=f"sqlite:///{tmp_path}/a.db", loop_factory=factory)


def public_functions():
    """Those of the export lists, and of the objects that they give out, and so on."""
    modules = [each.stem for each in EXPORTS.glob("*.txt") if each.stem not in OTHER_MODULES]
    found = [
        getattr(module, name)
        for module in map(importlib.import_module, modules)
        for name in getattr(module, "__all__", ())
    ]
    found += [Pages, StoredKeys]  # They are given out under the names of their bases.
    seen = set()
    for each in found:
        if inspect.isclass(each) and is_ours(each) and each not in seen:
            seen.add(each)
            members = inspect.getmembers_static(each)
            public = [member for name, member in members if re.match("[a-z]|__(a|init|call)", name)]
            found += [getattr(member, "fget", member) for member in public]
        elif inspect.isfunction(each) and is_ours(each):
            yield each
            found += classes_given_by(each)


def is_ours(thing):
    return str(thing.__module__).startswith("greenroom.")


def classes_given_by(function):
    function = inspect.unwrap(function)
    names = re.findall(r"\w+", str(function.__annotations__.get("return")))
    if function is Runtime.__init__:
        names += function.__code__.co_names  # Its attributes, such as `approvals`.
    return list(filter(inspect.isclass, map(function.__globals__.get, names)))


def is_entry(function):
    inner = inspect.unwrap(function)
    is_async = inspect.iscoroutinefunction(inner) or inspect.isasyncgenfunction(inner)
    is_abstract = getattr(function, "__isabstractmethod__", False)
    return is_async and not is_abstract and not CALLED_BY_THE_RUNTIME.fullmatch(inner.__qualname__)


def is_decorated(function):
    """With `bridged` or `bridged_context`, so that its own code runs on trio."""
    layers = (function, getattr(function, "__wrapped__", function))
    return any(layer.__code__.co_name == "from_either" for layer in layers)


@contextmanager
def noting_calls_from_asyncio(entries):
    """Gives the names of those that have been called."""
    called = set()
    inner_codes = {inspect.unwrap(each).__code__: each.__qualname__ for each in entries}
    wrappers = {each.__qualname__ for each in entries if is_decorated(each)}

    def note(frame, event, argument):
        name = inner_codes.get(frame.f_code)
        if name and (name in wrappers or not trio.lowlevel.in_trio_task()):
            called.add(name)

    previous = sys.gettrace()
    sys.settrace(note)
    try:
        yield called
    finally:
        sys.settrace(previous)


def test_the_tours_call_every_public_async_entry(tmp_path):
    entries = set(filter(is_entry, public_functions()))
    names = {each.__qualname__ for each in entries}
    assert {"Approvals.next", "Pages.__anext__", "OpenHarness.tools", "Session.stream"} <= names
    with noting_calls_from_asyncio(entries) as called:
        for tour in TOURS:
            take(tour, tmp_path)
    assert sorted(names - called) == []
