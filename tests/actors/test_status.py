"""Where a run stands."""

from support.agents import Gate, Till, above


async def test_a_run_is_queued_then_runs_then_has_ended(autojump_clock, runtime):
    gate = Gate()
    session = runtime.session(gate.agent())
    first, second = await session.start("one"), await session.start("two")
    await gate.entered()
    assert [(await run.status()).state for run in (first, second)] == ["running", "queued"]

    gate.open()
    outcome = await second.wait()
    status = await second.status()
    assert (status.state, status.outcome, status.outcome.output) == ("ended", outcome, "again")


async def test_a_run_waits_for_a_person_whom_any_of_its_descendants_asks(autojump_clock, runtime):
    session = runtime.session(above(above(Till().agent(), "desk")))
    run, behind = await session.start("refund"), await session.start("and then")
    request = await runtime.approvals.next()

    for waiting in (run, await runtime.get_run(request.run_id)):
        status = await waiting.status()
        assert (status.state, status.approval_ids) == ("waiting", (request.id,))
    assert (await behind.status()).state == "queued"

    await runtime.approvals.approve(request.id)
    assert (await run.status()).approval_ids == ()
