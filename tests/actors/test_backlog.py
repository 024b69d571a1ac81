"""A store that works, but is far behind."""

from contextlib import aclosing
from types import SimpleNamespace

import trio

from greenroom import open_runtime
from greenroom.actors import _journal
from greenroom.actors._ownership import heartbeat
from greenroom.effects._stores.urls import open_store
from greenroom.simulation import Call
from support.agents import add, kinds, scripted


async def test_a_backlog_longer_than_the_lease_costs_no_lease(
    mock_clock, monkeypatch, tmp_path, caplog
):
    """Each commit takes two writes and a quarter of a second, as if the sessions were many more."""
    monkeypatch.setattr(_journal, "_WRITES_PER_COMMIT", 2)
    monkeypatch.setattr(heartbeat, "time", SimpleNamespace(monotonic=trio.current_time))
    agent = scripted(Call("add", a=1, b=1), "done", tools=[add])

    async def slow_write(batch):
        verdicts = await write(batch)
        mock_clock.jump(0.25)
        return verdicts

    async with aclosing(await open_store(f"sqlite:///{tmp_path}/busy.db")) as store:
        write, store.write = store.write, slow_write
        async with open_runtime(store=store, lease=5) as runtime:
            sessions = [runtime.session(agent) for _ in range(40)]
            with trio.fail_after(600):
                async with trio.open_nursery() as nursery:
                    for session in sessions:
                        nursery.start_soon(session.run, "go")
            assert [await kinds(session) for session in sessions] == [["ok"]] * 40
    assert caplog.messages == []
