"""G3: no tenant reaches another's data."""

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from greenroom import ApprovalClosed, RunNotFound, open_runtime
from support.agents import Till, above, scripted, transcript


async def test_session_ids_and_keys_are_each_tenants_own(store):
    agent = scripted("first", "second")
    async with open_runtime(store=store) as runtime:
        views = [runtime, runtime.for_tenant("acme"), runtime.for_tenant("bolt")]
        for view in views:
            await view.session(agent, id="s").run(f"from {view.tenant}", key="k")
        for view in views:
            expected = [("user", f"from {view.tenant}"), ("assistant", "first")]
            assert await transcript(view.session(agent, id="s")) == expected
        assert await runtime.session(agent, id="acme/s").history() == []


async def test_runs_and_approvals_are_hidden_from_other_tenants_at_every_depth(store):
    till = Till()
    async with open_runtime(store=store) as runtime:
        acme, bolt = runtime.for_tenant("acme"), runtime.for_tenant("bolt")
        run = await acme.session(above(till.agent()), id="secret").start("go")
        request = await acme.approvals.next()

        assert await bolt.approvals.pending() == await bolt.resume() == []
        assert await bolt.session(till.agent(), id=request.session_id).history() == []
        assert (bolt.statistics().runs, acme.statistics().runs) == (0, 2)
        assert "secret" not in str(bolt.statistics())
        for run_id in run.id, request.run_id:
            with pytest.raises(RunNotFound):
                await bolt.get_run(run_id)
            assert await acme.get_run(run_id) == await runtime.get_run(run_id)
        for answer in bolt.approvals.approve, bolt.approvals.deny:
            with pytest.raises(ApprovalClosed):
                await answer(request.id)

        assert await runtime.approvals.pending() == await acme.approvals.pending() == [request]
        await runtime.approvals.approve(request.id)
        await run.wait()
        with pytest.raises(RunNotFound):
            await bolt.get_run(run.id)
    assert till.paid == [500]


async def test_next_passes_over_the_requests_of_others(autojump_clock, runtime):
    agent, acme = Till().agent(), runtime.for_tenant("acme")
    await runtime.session(agent).start("go")
    await runtime.for_tenant("bolt").session(agent).start("go")
    await wait_all_tasks_blocked()
    run = await acme.session(agent).start("go")
    assert (await acme.approvals.next()).run_id == run.id
    with pytest.raises(trio.TooSlowError), trio.fail_after(60):
        await acme.approvals.next()


async def test_a_tenant_cannot_widen_its_view(autojump_clock, runtime):
    acme = runtime.for_tenant("acme")
    assert acme.for_tenant("acme").tenant == "acme"
    with pytest.raises(ValueError, match="only the operator"):
        acme.for_tenant("bolt")
    with pytest.raises(TypeError, match="every tenant"):
        acme.for_tenant(None)
