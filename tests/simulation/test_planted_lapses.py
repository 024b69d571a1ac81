"""The checks of policies, mounts, letters, quotas, workflows, messages and budgets can fail too."""

import pytest
import trio
from attrs import evolve

from greenroom import Agent, Constraint, Limits, Loop, Milestone, Policy, RateLimit, Rule, tool
from greenroom.actors._agents import bonds
from greenroom.actors._agents.roles import Role
from greenroom.actors._budgets.treasury import Tab
from greenroom.actors._messages.outgoing import Outgoing
from greenroom.actors._runs.meter import Meter
from greenroom.actors._sessions.commands import Commands
from greenroom.actors._sessions.log import SessionLog
from greenroom.kernel._governance import rates, verdicts
from greenroom.kernel._loop import children, handoffs, limits, signals
from greenroom.kernel._loop.governance import gate, mounts, offers
from greenroom.kernel._workflows.engine import Engine
from greenroom.simulation import Call, Faults, ScriptedModel, SimulationFailure, explore
from greenroom.simulation._search import trials
from greenroom.teams import message_tools
from greenroom.workflows import Spawn, Workflow

FAULTS = Faults(crash=0.5, slow_store=0.1)
LAPSES = []


async def work(n: int = 1) -> int:
    await trio.sleep(1)
    return n


def agent(*script, name="agent", tools=(work,), **options):
    return Agent(ScriptedModel([*script, *["Done."] * 3]), name=name, tools=tools, **options)


def running(agent):
    async def scenario(runtime):
        await runtime.session(agent).run("Go.")

    return scenario


def lapse(guarantee, says, scenario):
    def register(plant):
        LAPSES.append(pytest.param(guarantee, says, scenario, plant, id=plant.__name__))
        return plant

    return register


def wrap(patch, owner, name, around):
    original = getattr(owner, name)
    patch.setattr(owner, name, lambda *args, **kwargs: around(original, *args, **kwargs))


WORK, HELP = Call("work", n=2), Call("helper", task="Help.")
HELPER = agent(WORK, name="helper")


def under(**policy):
    return running(agent(WORK, WORK, policy=Policy(**policy)))


def above_helper(*script, terms=None, **options):
    return running(agent(*script, tools=[HELPER.as_tool(**terms or {})], **options))


@lapse("G3", "policy of agent denies", above_helper(HELP, policy=Policy(vetoed=["work"])))
def a_policy_stops_at_its_own_agent(patch):
    patch.setattr(Role, "under", lambda role, parent: role)


@lapse("G3", "without approval", under(rules=[Rule("work", "ask_user")]))
def a_policy_asks_nobody(patch):
    wrap(patch, gate, "clear", lambda clear, *args, **kw: evolve(clear(*args, **kw), ask=None))


@lapse("G3", "with a n that", under(constraints=[Constraint("work", "n", max=1)]))
def constraints_are_dropped(patch):
    patch.setattr(verdicts, "constraints_on", lambda policies, tool: ())


@lapse("G3", "more often", under(rate_limits=[RateLimit("*", calls=1, seconds=60)]))
def rate_limits_have_no_memory(patch):
    wrap(patch, rates, "wait_ms", lambda wait_ms, limits, slots, now: wait_ms(limits, (), now))


@lapse("G3", "against the terms", above_helper(HELP, terms={"role": "explore"}))
def a_read_only_child_keeps_its_tools(patch):
    patch.setattr(bonds, "held_to", lambda role, terms: role)


STAGED = Loop(milestones=[Milestone("first", check=lambda context, answer: True, unlocks=["work"])])


@lapse("G3", "not mounted", running(agent(WORK, loop=STAGED)))
def a_milestone_locks_nothing(patch):
    patch.setattr(offers, "is_mounted", lambda state, tool: True)


async def leasing(runtime):
    session = runtime.session(agent(WORK, WORK, tools=[tool(work, mounted=False)]))
    await session.mount("work", turns=1)
    await session.run("Go.")


@lapse("G3", "not mounted", leasing)
def a_lease_never_ends(patch):
    patch.setattr(mounts, "expire", lambda draft: None)


async def handing_off(runtime):
    gated = [tool(work, approval="required")]
    second = agent(WORK, name="second", tools=gated)
    first = agent(WORK, Call("transfer_to_second"), tools=gated, handoffs=[second])
    run = await runtime.session(first).start("Go.")
    await runtime.approvals.approve((await runtime.approvals.next()).id, standing=True)
    with trio.move_on_after(100):
        await run.wait()


@lapse("G3", "without approval", handing_off)
def a_standing_grant_passes_to_the_next_agent(patch):
    def take_effect(original, draft, terms):
        grants = draft.state.grants
        original(draft, terms)
        draft.state.grants = grants

    wrap(patch, handoffs, "take_effect", take_effect)


async def signalling(runtime):
    session = runtime.session(agent(WORK, WORK))
    await session.signal("Before.")
    run = await session.start("Go.")
    await trio.sleep(0.5)
    await session.signal("During.", urgency="high")
    await run.wait()


@lapse("G4", "without using it up", signalling)
def a_letter_stays_in_the_inbox(patch):
    patch.setattr(Commands, "take_keys", lambda notes: ())


@lapse("G4", "and lost it", signalling)
def a_letter_is_taken_and_dropped(patch):
    wrap(patch, Commands, "take", lambda take, notes: take(notes)[1:])


@lapse("G4", "went ahead of", signalling)
def letters_are_never_read(patch):
    patch.setattr(SessionLog, "offer_letters", lambda log, letters: None)


@lapse("G7", "no critical signal", signalling)
def any_signal_preempts(patch):
    def deliver(original, draft, signal):
        original(draft, evolve(signal, urgency="critical"))

    wrap(patch, signals, "_admit", deliver)


@lapse("G6", "tools after its 1 turns", running(agent(WORK, WORK, limits=Limits(turns=1))))
def the_limit_on_turns_is_ignored(patch):
    patch.setattr(limits, "check_limits", lambda draft: None)


@lapse("G6", "at once", above_helper([HELP, HELP], limits=Limits(concurrent_sub_agents=1)))
def any_number_of_children_run_at_once(patch):
    patch.setattr(children, "_refusal", lambda draft: None)


MIDDLE = agent(HELP, name="middle", tools=[HELPER.as_tool()]).as_tool()
QUOTA = agent(Call("middle", task="Help."), tools=[MIDDLE], limits=Limits(sub_agents=1))


@lapse("G6", "sub-agent beyond the 1", running(QUOTA))
def grandchildren_count_against_no_quota(patch):
    patch.setattr(Meter, "reserve_sub_agent", lambda meter: True)


@lapse("G4", "second child", running(Workflow("flow", [Spawn("node", HELPER)])))
def a_finished_node_is_launched_again(patch):
    def finish(original, engine, label, attempt):
        engine._queue(engine.progress.running.pop(label)[0], [0])

    wrap(patch, Engine, "finish", finish)


SENDER = agent(Call("send_message", to="helper", text="Hi."), tools=message_tools(send=[HELPER]))


@lapse("G4", "sent both", running(SENDER))
def a_message_is_not_named_by_its_call(patch):
    def to(original, message, *args, **kwargs):
        return original(evolve(message, effect_id=None), *args, **kwargs)

    wrap(patch, Outgoing, "to", to)


async def on_a_budget(runtime):
    await runtime.budget("pool").set(tokens=1)
    await runtime.session(agent(WORK)).run("Go.", budget="pool", timeout=100)


@lapse("G6", "was empty", on_a_budget)
def an_empty_budget_holds_nothing_up(patch):
    async def has_funds_for(tab, model):
        return True

    patch.setattr(Tab, "has_funds_for", has_funds_for)


@lapse("G6", "was charged", on_a_budget)
def a_reply_is_charged_twice(patch):
    wrap(patch, Tab, "charge", lambda charge, tab, usage: charge(tab, usage + usage))


@pytest.mark.parametrize(("guarantee", "says", "scenario", "plant"), LAPSES)
def test_a_scenario_passes_until_its_lapse_is_planted(
    guarantee, says, scenario, plant, monkeypatch
):
    options = {"approve": lambda request: True} if scenario is not handing_off else {}
    assert explore(scenario, seeds=5, faults=FAULTS, **options).runs == 5
    plant(monkeypatch)
    monkeypatch.setattr(trials, "_RUNS_PER_SHRINK", 0)  # It is most of the cost, and no check.
    with pytest.raises(SimulationFailure, match=says) as caught:
        explore(scenario, seeds=200, faults=FAULTS, **options)
    assert caught.value.guarantee == guarantee
