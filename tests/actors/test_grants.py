"""Approval by threshold, by predicate and by standing grant."""

import pytest

from greenroom import Decision, open_runtime, tool
from greenroom.simulation import Call
from support.agents import Till, results, scripted


class Person:
    def __init__(self, *decisions):
        self.asked, self._decisions = [], iter(decisions)

    async def decide(self, request):
        self.asked.append(request)
        return next(self._decisions)


def refunds(*amounts):
    return [Call("refund", cents=cents) for cents in amounts]


async def test_an_approver_below_the_threshold_has_not_approved():
    till = Till(approval_level=2)
    person = Person(True, Decision.approve(level=1), Decision.approve(level=2))
    agent = scripted(*refunds(1, 2, 3), "done", tools=[till.refund])
    await agent.run("Go", approve=person.decide)
    assert (till.paid, [request.level for request in person.asked]) == ([3], [2, 2, 2])
    assert "level 2" in agent.model.requests[1].messages[-1].text


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_predicate_says_which_calls_wait(is_async):
    paid = []

    async def later(cents):
        return cents > 100

    @tool(approval=later if is_async else lambda cents: cents > 100)
    def refund(order: int = 0, cents: int = 500) -> None:
        paid.append(cents)

    person = Person(False, False)
    agent = scripted(*refunds(100, 101), Call("refund"), "done", tools=[refund])
    await agent.run("Go", approve=person.decide)
    assert (paid, [request.arguments for request in person.asked]) == ([100], [{"cents": 101}, {}])


@pytest.mark.parametrize("predicate", [lambda cents: 1 / 0, lambda cents: None])
async def test_a_predicate_that_fails_lets_nothing_through(predicate):
    @tool(approval=predicate)
    def refund(cents: int) -> None:
        pytest.fail("it ran")

    agent = scripted(*refunds(1), "done", tools=[refund])
    assert (await agent.run("Go", approve=lambda _: True)).usage.tool_calls == 0
    assert agent.model.requests[1].messages[-1].code == "approval_denied"


async def test_a_standing_grant_covers_one_tool_in_one_session_across_a_restart(sqlite):
    till = Till()
    close = tool(lambda: "closed", name="close", approval="required")
    script = *refunds(1, 2), "done", *refunds(3), Call("close"), "done"
    agent = scripted(*script, tools=[till.refund, close])
    person = Person(Decision.approve(standing=True), False, False, False)
    async with open_runtime(store=sqlite, approve=person.decide) as runtime:
        await runtime.session(agent, id="one").run("Go")
    async with open_runtime(store=sqlite, approve=person.decide) as runtime:
        await runtime.session(agent, id="one").run("Go on")
        await runtime.session(agent, id="two").run("Go")
    assert till.paid == [1, 2, 3]
    assert [request.tool for request in person.asked] == ["refund", "close", "refund", "refund"]


async def test_neither_a_rehearsal_nor_a_low_level_makes_a_grant_stand():
    till = Till(approval_level=2)
    standing = [Decision.approve(standing=True, level=level) for level in (2, 1)]
    person = Person(*standing, False)
    script = *refunds(1), "done", *refunds(2, 3), "done"
    async with open_runtime(approve=person.decide) as runtime:
        session = runtime.session(scripted(*script, tools=[till.refund]))
        await session.run("Go", dry_run=True)
        await session.run("Go")
        codes = [message.code for message in await results(session)]
    assert (till.paid, len(person.asked)) == ([], 3)
    assert codes == ["dry_run", "approval_denied", "approval_denied"]


async def test_too_low_a_level_leaves_the_request_for_someone_else(runtime, autojump_clock):
    till = Till(approval_level=2)
    run = await runtime.session(till.agent()).start("Go")
    request = await runtime.approvals.next()
    with pytest.raises(ValueError, match="level=2"):
        await runtime.approvals.approve(request.id, level=1)
    await runtime.approvals.approve(request.id, level=2)
    assert ((await run.wait()).output, till.paid) == ("done", [500])


async def test_the_note_of_an_edit_is_only_on_a_call_that_was_edited(runtime, autojump_clock):
    async def key(cents):
        return cents

    till = Till(idempotency=key)
    session = runtime.session(scripted(*refunds(9, 1), "done", tools=[till.refund]))
    run = await session.start("Go")
    for _ in range(2):
        await runtime.approvals.approve((await runtime.approvals.next()).id, arguments={"cents": 1})
    await run.wait()
    edited, replayed = await results(session)
    assert (edited.text.splitlines()[1:], replayed.text) == (["refunded 1"], "refunded 1")
