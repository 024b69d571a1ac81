"""Sessions that a post made, and letters that nobody has read."""

import pytest

from greenroom import ImportRefused, open_runtime
from greenroom import kernel as k
from greenroom.stores import Letter, Post, SessionKey, Subscribe, Unsubscribe
from support.agents import scripted

ROOT = SessionKey(None, "ticket")
NOTES = [k.PreloadHistory(messages=(k.Message("user", text),)) for text in ("one", "two")]


async def write(runtime, *writes):
    for each in writes:
        await runtime._link.core.services.journal.submit(each).wait()


def posts(*events):
    letters = (Letter(key=str(at), run_id="", event=event) for at, event in enumerate(events))
    return [Post(root=ROOT, agent="desk", letter=letter, at_ms=5) for letter in letters]


async def exported(runtime):
    return [line async for line in runtime.export_session("ticket")]


async def test_a_session_with_no_run_is_listed_moved_read_and_deleted(anywhere):
    async with open_runtime() as source, open_runtime(store=anywhere) as target:
        await write(source, *posts(*NOTES))
        lines = await exported(source)
        info = await target.import_session(lines)
        assert (info.agent, info.state, info.message_count) == ("desk", "finished", 0)
        assert await exported(target) == lines
        session = target.session(scripted("done"), id="ticket")
        await session.run("Hi")
        assert {each.text for each in await session.history()} == {"one", "two", "Hi", "done"}
        await source.delete_session("ticket")
        assert [each async for each in source.sessions()] == []


@pytest.mark.parametrize("topics", [["news", "sport"], []])
async def test_subscriptions_move_with_their_session(store, topics):
    async with open_runtime() as source, open_runtime(store=store) as target:
        await write(
            source, *(Subscribe(session=ROOT, agent="desk", topic=t) for t in ["x", *topics])
        )
        await write(source, Unsubscribe(session=ROOT, topic="x"))
        info = await target.import_session(await exported(source))
        assert (info.agent, info.state) == ("desk", "finished")
        found = await target._link.core.services.store.subscriptions(ROOT)
        assert [each.topic for each in found] == topics


@pytest.mark.parametrize(
    "event", [k.StartRun(text="Hi"), k.CancelOperation(), k.ToolResult(effect_id="e", text="Paid")]
)
async def test_a_letter_that_nobody_could_post_is_not_imported(event):
    async with open_runtime() as source, open_runtime() as target:
        await write(source, *posts(event))
        with pytest.raises(ImportRefused, match="the letter is for no run"):
            await target.import_session(await exported(source))
        assert [each async for each in target.sessions()] == []
