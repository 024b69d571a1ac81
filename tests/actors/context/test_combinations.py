"""Compaction and the loop's settings, beside handoffs and very wide turns."""

import re

import pytest

from greenroom import Agent, ContextPolicy, Handoff, Loop, Milestone
from greenroom.simulation import Call, FunctionModel
from support.agents import add
from support.steering import state_of, steered


@pytest.mark.parametrize("history", ["text", "task"])
async def test_what_a_handoff_keeps_can_be_read_once_cut_short(autojump_clock, runtime, history):
    async def read_on(request):
        pointers = re.findall(r'call_id="(call_\d+)"', "".join(m.text for m in request.messages))
        if pointers and not any(message.role == "tool" for message in request.messages):
            hidden = Call("read_result", call_id="call_2")
            return [Call("read_result", call_id=pointers[0], max_bytes=9), hidden]
        return "Yes."

    small = Agent(FunctionModel(read_on), name="small", context=ContextPolicy(window=3000))
    large = steered(Call("transfer_to_small"), handoffs=[Handoff(small, history=history)])
    session = runtime.session(large)
    await session.run("The task." + " and so on" * 700)
    await session.run("More." + " and so on" * 500)
    kept, hidden = [each.text for each in await session.history() if each.tool == "read_result"]
    assert kept.startswith("The task.") and "no such result" in hidden


async def test_a_model_is_told_of_a_turn_too_wide_to_show(autojump_clock, runtime):
    calls = [Call("add", a=number, b=1) for number in range(300)]
    agent = steered([*calls, Call("missing")], "", tools=[add], context=ContextPolicy(window=1500))
    await runtime.session(agent).run("Add them all.")
    assert "Calls that succeeded: add (300 times)\n" in state_of(agent.model.requests[-1])


async def test_an_agent_that_is_handed_a_run_is_held_to_its_criteria(autojump_clock, runtime):
    billing = steered("Done.", "Checked.", name="billing", loop=Loop(criteria=["It is exact."]))
    triage = steered(Call("transfer_to_billing"), handoffs=[billing])
    assert (await runtime.session(triage).run("Refund me.")).output == "Checked."
    assert "Done when: It is exact." in state_of(billing.model.requests[0])


async def test_a_rollback_stops_at_the_handoff(autojump_clock, runtime):
    async def is_right(context, answer):
        return answer == "Right."

    exact = Milestone("exact", check=is_right, attempts=1, when_spent="rollback")
    billing = steered("Wrong.", "Right.", name="billing", loop=Loop(milestones=[exact]))
    triage = steered(Call("transfer_to_billing"), handoffs=[billing])
    session = runtime.session(triage)
    assert (await session.run("Refund me.")).termination == "milestone_exceeded"
    await session.run("Again.")
    shown = billing.model.requests[-1].messages
    assert [each.role for each in shown] == ["user", "assistant", "tool", "user", "user"]
