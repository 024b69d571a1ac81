"""A store of every released format opens, whole. Never rewrite these files: add one."""

import shutil
from pathlib import Path

import pytest
from formats.shop import desk

from greenroom import open_runtime
from greenroom.effects import invoke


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
