"""`read_result`, in the session that cut a result short and in its copies."""

import re

import pytest

from greenroom import open_runtime
from support.readers import Reader, page_of

SIZES = (5_000_000, *[900] * 40, 300_000, 20)


@pytest.mark.parametrize("policy", [{}, {"count_tokens": len}], ids=["estimated", "counted"])
async def test_the_pages_of_a_result_add_up_to_it(store, policy):
    reader, read = Reader(8000, **policy), ""
    async with open_runtime(store=store) as runtime:
        session = runtime.session(reader.agent)
        await reader.read(session, 12_000)
        offset = 0
        while offset is not None:
            shown = await reader.read_result(session, "call_2", offset=offset, max_bytes=10**6)
            text, footer = shown.text.rsplit("\n", 1)
            read += text
            offset = (
                int(found[1]) if (found := re.search(r"Go on at offset=(\d+)", footer)) else None
            )
    assert read == page_of(0, 12_000)


async def test_a_page_never_splits_a_character_and_a_mistake_is_explained():
    reader = Reader(8000)
    async with open_runtime() as runtime:
        session = runtime.session(reader.agent)
        await reader.read(session, 12_000)
        shown = await reader.read_result(session, "call_2", offset=9, max_bytes=4)
        assert shown.text == "éé\n[Bytes 8 to 12 of 12028. Go on at offset=12.]"
        for call_id, arguments, hint in [
            ("call_999", {}, "no such result"),
            ("toolu_01", {}, "no such result"),
            ("call_2", {"offset": -1}, "from 0 to 12028"),
            ("call_2", {"offset": 12_029}, "from 0 to 12028"),
            ("call_2", {"max_bytes": 0}, "from 1 up"),
        ]:
            shown = await reader.read_result(session, call_id, **arguments)
            assert shown.is_error and hint in shown.text


async def goes_on(reader, session):
    """The next run fits, and can read what is cut short or archived."""
    for position, number in ((2, 0), (84, 41)):
        shown = await reader.read_result(session, f"call_{position}", max_bytes=12)
        assert shown.text.startswith(f"Page {number}: é")
    history = await session.history()
    assert [message.text for message in history[2:88:2]] == list(map(page_of, range(43), SIZES))
    assert not reader.refused


async def test_a_restart_gives_the_same_prompt(durable):
    prompts = []
    for restarts in (False, True):
        reader, id = Reader(4000), str(restarts)
        async with open_runtime(store=durable) as runtime:
            await reader.read(runtime.session(reader.agent, id=id), *SIZES)
            if not restarts:
                await runtime.session(reader.agent, id=id).run("Again.")
        async with open_runtime(store=durable) as runtime:
            session = runtime.session(reader.agent, id=id)
            if restarts:
                await session.run("Again.")
            prompts.append((reader.prompt.tools, list(reader.prompt.messages)))
            await goes_on(reader, session)
    assert prompts[0] == prompts[1]


async def test_a_fork_of_a_compacted_session_fits(store):
    reader = Reader(4000)
    async with open_runtime(store=store) as runtime:
        session = runtime.session(reader.agent)
        await reader.read(session, *SIZES)
        await goes_on(reader, await session.fork())

        await (await session.fork(turn=3)).run("Go on.")
        first, *others = [message.text for message in reader.prompt.messages if message.tool]
        assert 'read_result(call_id="call_2"' in first
        assert others == [page_of(1, 900), page_of(2, 900)]


async def test_an_imported_session_goes_on_as_the_original_does(store):
    reader = Reader(4000)
    async with open_runtime() as runtime:
        session = runtime.session(reader.agent, id="book")
        await reader.read(session, *SIZES)
        export = b"".join([line async for line in session.export()])
        await session.run("Again.")
        expected = list(reader.prompt.messages)
    async with open_runtime(store=store) as runtime:
        await runtime.import_session(export)
        session = runtime.session(reader.agent, id="book")
        await session.run("Again.")
        assert list(reader.prompt.messages) == expected
        await goes_on(reader, session)
