"""What an agent writes and recalls."""

import pytest
import trio

from greenroom import Agent, Memory, open_runtime
from greenroom import kernel as k
from greenroom.effects import Harness
from greenroom.events import Observed
from greenroom.memory import MemoryPolicy
from greenroom.simulation import Call, FunctionModel, ScriptedModel
from support.agents import above, results, transcript
from support.banks import remember, remembering


async def observed(run, kind):
    """The observations of one kind that the watchers of a run get."""
    await run.wait()
    async with run.events() as events:
        every = [each.observation async for each in events if isinstance(each, Observed)]
    return [each for each in every if isinstance(each, kind)]


async def kept(memories):
    return sorted([(each.name, each.content, each.recall_count) async for each in memories.list()])


async def test_a_later_process_recalls_it_before_the_first_model_call(durable):
    async def echo(request):
        return "|".join(message.text for message in request.messages)

    async with open_runtime(store=durable) as runtime:
        session = runtime.session(remembering(remember(kind="user"), "Noted"))
        [written] = await observed(await session.start("I like it"), k.MemoryWritten)
        assert [each.text for each in await results(session)] == ["Remembered 'drink'."]
    async with open_runtime(store=durable) as runtime:
        run = await runtime.session(Agent(FunctionModel(echo), memory=Memory())).start("Any teas?")
        prompt, hit = (await run.wait()).output.split("|")
        assert (prompt, hit.splitlines()[1]) == ("Any teas?", "  Green tea")
        assert all(part in hit for part in (written.record_id, "trust untrusted", "score 0.75"))
        assert [each.recall_count for each in await observed(run, k.MemoryRecalled)] == [1]
        [record] = [each async for each in runtime.memory().list()]
        assert (record.kind, record.author, record.recall_count) == ("user", "model", 1)


async def test_an_update_keeps_the_id_and_recalls_but_not_the_trust(store):
    async with open_runtime(store=store) as runtime:
        old = await runtime.memory().write("drink", "Green tea", trust="host_verified")
        run = await runtime.session(remembering(remember(content="Coffee"), "Done")).start("Tea?")
        assert [each.record_id for each in await observed(run, k.MemoryWritten)] == [old.id]
        [new] = [each async for each in runtime.memory().list()]
        assert (new.id, new.content, new.trust) == (old.id, "Coffee", "untrusted")
        assert (new.created_ms, new.recall_count) == (old.created_ms, 1)


async def test_the_policy_refuses_a_bad_record_and_the_run_goes_on(
    runtime,
    autojump_clock,
):
    flaws = {
        "its name is blank": remember(" "),
        "its description is blank": remember(description=""),
        "its name has 102 bytes, and the limit is 100": remember("é" * 51),
        "its content has 10,001 bytes, and the limit is 10,000": remember(content="a" * 10_001),
    }
    session = runtime.session(
        remembering(*flaws.values(), remember("é" * 50, "a" * 10_000), "Done")
    )
    refusals = await observed(await session.start("Go"), k.MemoryValidationFailed)
    assert [each.reason for each in refusals] == list(flaws)
    assert [each.code for each in await results(session)] == [*["memory_refused"] * 4, None]
    assert await kept(runtime.memory()) == [("é" * 50, "a" * 10_000, 0)]


async def test_the_quota_holds_across_runs_until_its_time_has_passed(runtime, autojump_clock):
    script = [[remember("a"), remember("b")], "Done", remember("c"), "Done", remember("d"), "Done"]
    session = runtime.session(remembering(*script, policy=MemoryPolicy(writes=2)))
    for pause in (59, 1, 0):
        await session.run("Go")
        await trio.sleep(pause)
    assert "at most 2 may be written in 60 seconds" in (await results(session))[2].text
    assert [name for name, *_ in await kept(runtime.memory())] == ["a", "b", "d"]


async def test_the_tool_searches_within_the_policy(runtime, autojump_clock):
    for name in "abc":
        await runtime.memory().write(name, "Green tea")
    asked = [("tea", 99), ("tea", 1), ("coffee", 5), (" ", 5), ("tea", 0)]
    script = [*(Call("memory", query=text, top_k=top_k) for text, top_k in asked), "Done"]
    session = runtime.session(remembering(*script, recall=False, policy=MemoryPolicy(top_k=2)))
    await session.run("Tea?")
    capped, one, none, *bad = await results(session)
    assert [each.text.count("Green tea") for each in (capped, one)] == [2, 1]
    assert (none.text, [each.code for each in bad]) == ("Nothing was found.", ["input_invalid"] * 2)
    assert [count for *_, count in await kept(runtime.memory())] == [0, 1, 2]


async def test_promotion_is_suggested_once_however_recalls_overlap(store):
    search = Call("memory", query="tea")
    agent = remembering([search, search], "Done", policy=MemoryPolicy(promote_after=5))
    async with open_runtime(store=store) as runtime:
        await runtime.memory().write("drink", "Green tea")
        runs = [await runtime.session(agent).start("Tea?") for _ in range(3)]
        recalls = [each for run in runs for each in await observed(run, k.MemoryRecalled)]
        promotions = [each for run in runs for each in await observed(run, k.PromotionSuggested)]
        assert sorted(each.recall_count for each in recalls) == [*range(1, 10)]
        assert [each.recall_count for each in promotions] == [5]


async def test_each_tenant_and_end_user_has_its_own_at_any_depth(runtime, autojump_clock):
    async def user_of(context):
        return context.metadata["user"]

    writer = above(remembering(remember(), "Done", namespace=user_of))
    await runtime.for_tenant("acme").session(writer).run("Go", metadata={"user": "ana"})
    reader = remembering(Call("memory", query="tea"), "Done", namespace=user_of)
    acme, other = runtime.for_tenant("acme"), runtime.for_tenant("other")
    for view, user, hits in (
        (acme, "ana", 2),
        (acme, "bo", 0),
        (other, "ana", 0),
        (runtime, "ana", 0),
    ):
        session = view.session(reader)
        await session.run("Tea?", metadata={"user": user})
        assert str(await transcript(session)).count("Green tea") == hits


async def of_a_missing_user(context):
    return context.metadata["user"]


async def of_nobody(context):
    return None


@pytest.mark.parametrize("namespace", [of_a_missing_user, of_nobody])
async def test_without_a_namespace_nothing_is_read_or_written(runtime, autojump_clock, namespace):
    await runtime.memory().write("old", "Black tea")
    session = runtime.session(remembering(remember(), "Done", namespace=namespace))
    assert (await session.run("Tea?")).output == "Done"
    assert [each.result for each in await results(session)] == ["failed"]
    assert await kept(runtime.memory()) == [("old", "Black tea", 0)]


@pytest.mark.parametrize(("writable", "dry_run"), [(False, False), (True, True)])
async def test_a_reader_and_a_dry_run_write_nothing(runtime, autojump_clock, writable, dry_run):
    await runtime.memory().write("drink", "Black tea")
    session = runtime.session(remembering(remember(), "Done", writable=writable))
    await session.run("Tea?", dry_run=dry_run)
    assert await kept(runtime.memory()) == [("drink", "Black tea", 0 if dry_run else 1)]


async def test_a_secret_is_neither_remembered_nor_recalled(runtime, autojump_clock):
    await runtime.memory().write("door", "The code is swordfish")
    model = ScriptedModel([remember(content="swordfish"), "Done"])
    session = runtime.session(Agent(model, memory=Memory(), harness=Harness(redact=["swordfish"])))
    await session.run("Which door?")
    assert "The code is [REDACTED]" in (await session.history())[1].text
    assert (await kept(runtime.memory()))[1] == ("drink", "[REDACTED]", 0)
