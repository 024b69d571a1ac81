"""Banks that fail, hang or answer wrongly, and runs that are cut short in one."""

import json
from decimal import Decimal

import pytest
import trio
from attrs import evolve

from greenroom import open_runtime
from greenroom.memory import MemoryHit, MemoryPolicy, MemoryRecord, MemoryScope
from greenroom.simulation import Call, Faults, cancel_everywhere, explore
from support.agents import results, transcript
from support.banks import VectorBank, remember, remembering
from support.exports import forge

RECORD = MemoryRecord(
    id="id", scope=MemoryScope(None, "default"), name="drink", content="Green tea", description="d"
)
HIT = MemoryHit(RECORD, 0.5)
SEARCH = Call("memory", query="tea")


class Answers(VectorBank):
    def __init__(self, answer):
        super().__init__()
        self.answer = answer

    async def search(self, query, *, now_ms):
        return self.answer


class Stalls(VectorBank):
    """The first call of one method does its work, and then never returns."""

    def __init__(self, method):
        super().__init__()
        self.stalled = trio.Event()
        work = getattr(self, method)

        async def stall(*args, **options):
            result = await work(*args, **options)
            if not self.stalled.is_set():
                self.stalled.set()
                await trio.sleep_forever()
            return result

        setattr(self, method, stall)


@pytest.mark.parametrize(
    "answer",
    [
        None,
        [RECORD],
        [HIT, HIT],
        [MemoryHit(evolve(RECORD, id=str(n)), 0.5) for n in range(6)],
        *([evolve(HIT, score=score)] for score in (1.5, -0.1, float("nan"), None)),
        *(
            [MemoryHit(evolve(RECORD, **change), 0.5)]
            for change in (
                {"id": ""},
                {"scope": MemoryScope("other", "default")},
                {"recall_count": None},
                {"trust": "total"},
            )
        ),
    ],
)
async def test_bad_hits_never_reach_the_model(runtime, autojump_clock, answer, caplog):
    bank = Answers(answer)
    session = runtime.session(remembering(SEARCH, "Done", bank=bank))
    assert (await session.run("Tea?")).output == "Done"
    assert [each.result for each in await results(session)] == ["failed"]
    assert "Green tea" not in str(await transcript(session))
    assert "The bank's answer is refused" in caplog.text
    with pytest.raises(ValueError, match="The bank's answer is refused"):
        await runtime.memory(bank=bank).search("tea")


async def test_a_score_may_be_any_kind_of_number(sqlite):
    async with open_runtime(store=sqlite) as runtime:
        bank = Answers([MemoryHit(RECORD, Decimal("0.25"))])
        session = runtime.session(remembering("Done", bank=bank))
        await session.run("Tea?")
        assert "score 0.25" in (await session.history())[1].text


async def test_a_bank_that_raises_fails_only_its_calls(runtime, autojump_clock, caplog):
    class Down(VectorBank):
        def live(self, scope, now_ms):
            raise OSError("password=swordfish")

    session = runtime.session(remembering([SEARCH, remember()], "Done", bank=Down()))
    assert (await session.run("Tea?")).output == "Done"
    assert [each.text for each in await results(session)] == [
        "Memory could not be searched. The memory bank raised OSError.",
        "The memory was not kept. The memory bank raised OSError.",
    ]
    assert ["swordfish" in each.exc_text for each in caplog.records] == [True] * 3


async def test_a_bank_that_hangs_is_given_a_minute(runtime, autojump_clock, caplog):
    session = runtime.session(remembering(SEARCH, "Done", bank=Stalls("search"), recall=False))
    began = trio.current_time()
    assert (await session.run("Go")).output == "Done"
    assert trio.current_time() - began == 60
    assert "gave no answer in 60 seconds" in (await results(session))[0].text
    assert "gave no answer" in caplog.text


@pytest.mark.parametrize(("method", "endings"), [("search", []), ("save", ["in_doubt"])])
async def test_a_cancel_does_not_wait_for_the_bank(runtime, autojump_clock, method, endings):
    bank = Stalls(method)
    session = runtime.session(remembering(remember(), "Done", "Done", bank=bank))
    run, began = await session.start("Tea?"), trio.current_time()
    await bank.stalled.wait()
    await run.cancel()
    assert ((await run.wait()).termination, trio.current_time()) == ("user_abort", began)
    assert [each.result for each in await results(session)] == endings
    assert (await session.run("Again")).output == "Done"


@pytest.mark.parametrize("method", ["save", "search", "note_recalled"])
async def test_what_a_restart_repeats_counts_once(sqlite, method):
    bank = Stalls(method)
    agent = remembering(remember(), SEARCH, "Done", bank=bank, recall=False)
    async with open_runtime(store=sqlite, grace=0) as runtime:
        await runtime.session(agent, id="s").start("Go")
        await bank.stalled.wait()
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        assert (await run.wait()).output == "Done"
        assert [each.result for each in await results(runtime.session(agent, id="s"))] == ["ok"] * 2
        assert [each.recall_count async for each in runtime.memory(bank=bank).list()] == [1]


@pytest.mark.parametrize(("method", "call"), [("search", SEARCH), ("save", remember())])
async def test_an_edited_export_reaches_no_other_tenants_memory(method, call):
    def aim_elsewhere(lines):
        scope = '"tenant": "%s", "namespace"'
        text = json.dumps(lines)
        assert scope % "acme" in text
        lines[:] = json.loads(text.replace(scope % "acme", scope % "other"))

    bank = Stalls(method)
    async with open_runtime() as source:
        session = source.for_tenant("acme").session(
            remembering(call, bank=bank, recall=False), id="s"
        )
        await session.start("Go")
        await bank.stalled.wait()
        lines = forge([line async for line in session.export()], aim_elsewhere)
    agent = remembering(call, "Done", recall=False)
    async with open_runtime(agents=[agent]) as runtime:
        acme, theirs = runtime.for_tenant("acme"), runtime.for_tenant("other").memory()
        record = await theirs.write("drink", "Black tea")
        await acme.import_session(lines)
        [run] = await acme.resume()
        await run.wait()
        assert [each.result for each in await results(acme.session(agent, id="s"))] == ["failed"]
        assert [each async for each in theirs.list()] == [record]


def test_the_guarantees_hold_under_cancels_crashes_and_a_failing_store():
    async def scenario(runtime):
        script = [remember(), remember(content="Black tea")], [SEARCH, SEARCH], "Done"
        await runtime.session(remembering(*script, policy=MemoryPolicy(promote_after=2))).run(
            "Tea?"
        )
        counts = [each.recall_count async for each in runtime.memory().list()]
        assert counts in ([], [0], [1], [2])

    cancel_everywhere(scenario)
    explore(scenario, seeds=60, faults=Faults(crash=0.5, store_failure=0.1, slow_store=0.2))
