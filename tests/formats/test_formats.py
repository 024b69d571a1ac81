"""A store of every released format opens, whole. Never rewrite these files: add one."""

import shutil
from pathlib import Path

import pytest
from formats.shapes import described
from formats.shop import desk
from formats.studio import PAGES, cast

from greenroom import open_runtime
from greenroom.effects import invoke


def test_the_format_has_not_changed_by_accident():
    """Private names and defaults are stored too, and no sample store has them all."""
    assert described() == Path(__file__).with_name("shapes.txt").read_text().splitlines()


@pytest.mark.parametrize("name", ["format-1.db"])
async def test_a_stored_shop_goes_on(name, tmp_path):
    done = []
    agent = desk(done)
    store = f"sqlite:///{shutil.copy(Path(__file__).with_name(name), tmp_path)}"
    async with open_runtime(store=store, agents=[agent]) as runtime:
        [request] = await runtime.approvals.pending()
        assert (request.path, request.arguments) == (("desk", "clerk"), {"cents": 900})
        assert (request.tenant, request.metadata) == ("acme", {"user": 7})

        runs = await runtime.resume()
        await runtime.approvals.approve(request.id)
        assert [(await run.wait()).output for run in runs] == ["It may be sent.", "Done, naïvely ✓"]
        assert done == ["refund 900"]

        shipping = runtime.session(agent, id="shipping")
        results = [message.result for message in await shipping.history() if message.role == "tool"]
        assert results == ["ok", "in_doubt"]

        hasty = await runtime.session(agent, id="hasty").history()
        assert [message.result for message in hasty if message.role == "tool"] == ["failed"]
        assert [message.text for message in hasty[-2:]] == ["No, stop.", "Done, naïvely ✓"]

        first = await shipping.start("Refund me.", key="first")
        assert (await first.wait()).usage.model_calls == 4
        [child_id] = [e.child_id async for e in first.events() if e.kind == "child_requested"]
        events = (await runtime.get_run(child_id)).events()
        [decided] = [event async for event in events if event.kind == "approval_decided"]
        assert (decided.by, decided.arguments) == ("manager", {"cents": 400})

        chain = await shipping.ledger()
        assert [(entry.phase, entry.code) for entry in chain.entries] == [
            ("intent", None),
            ("failed", "cancelled"),
        ]
        [claim] = await runtime.idempotency.unsettled()
        assert (claim.key.tool, claim.state) == ("ship", "in_doubt")
        find = agent.tools[0].agent.tools[1]
        keys = runtime.idempotency
        replayed = await invoke(
            find, {"number": 7}, capabilities=[find.capability], idempotency=keys
        )
        assert (replayed.replayed, replayed.output) == (True, {"number": 7})


@pytest.mark.parametrize("name", ["studio-1.db"])
async def test_a_stored_studio_goes_on(name, tmp_path):
    front, _, watchman = agents = cast()
    editor = front.handoffs[0].agent
    store = f"sqlite:///{shutil.copy(Path(__file__).with_name(name), tmp_path)}"
    async with open_runtime(store=store, agents=agents) as runtime:
        book, reviewed, night = await runtime.resume()
        spent = (await runtime.budget("house").status()).spent_tokens
        for request in await runtime.approvals.pending():
            await runtime.approvals.approve(request.id)

        outcome = await book.wait()
        assert (outcome.output, outcome.speaker) == ("It is out.", "editor")
        first, last = editor.model.requests
        assert "Oslo" in first.instructions and "short sentences" in first.instructions
        for shown in ("blue covers", "Step 1 (now): Read", "Summary"):
            assert shown in first.messages[-1].text
        assert last.messages[-2].text.startswith("Page 1.\n")
        history = await runtime.session(front, id="book").history()
        assert sum(message.tool == "read" for message in history) == PAGES
        assert len(first.messages) < len(history) - 10
        assert 0 < spent < (await runtime.budget("house").status()).spent_tokens

        assert (await reviewed.wait()).output == "A draft. 1 checks."
        [hit] = await runtime.memory().search("What do they drink?")
        assert hit.record.content == "Green tea"

        await runtime.session(watchman, id="night").signal("A noise.")
        assert (await night.wait()).output == "Awake."
        assert [run.session_id for run in await runtime.publish("alarms", "Fire.")] == ["night"]

        unborn = await runtime.session(watchman, id="unborn").start("Hello.")
        async for event in unborn.events():
            if event.kind == "observed":
                assert event.observation.signal.summary == "Unread."
                break

        # Importing replays every step that was ever stored.
        async with open_runtime() as other:
            for id in ("book", "review"):
                await other.import_session([line async for line in runtime.export_session(id)])
            assert await other.session(front, id="book").history() == history
