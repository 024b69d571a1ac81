"""A scenario in which random callers drive random agent trees in every way that the API allows.

greenroom simulate tests/support/crowd.py:scenario --seeds 50000
"""

from contextlib import suppress
from random import Random

import trio
from attrs import define

from greenroom import ApprovalClosed, BudgetGrant, Runtime, Session, SessionBusy, ToolError
from greenroom.events import Replied, RunEnded, TextDelta, TextReset
from greenroom.simulation import Call, random_agent
from greenroom.teams import Deadlock, MessageRefused, message_tools
from greenroom.workflows import Workflow

HABITS = ("signals", "mounts", "notes", "grants", "workflows", "messages", "topics", "budgets")
URGENCIES = ("low", "normal", "high", "critical")


@define
class Ticket:
    """A session, with what those who drive it need to know."""

    view: Runtime
    agent: object
    session: Session
    habits: list
    crowd: list


async def scenario(runtime):
    random = Random(runtime.random.random())
    habits = random.sample(HABITS, random.randint(0, 4))
    habits += random.choice([[], ["impatience"]])
    views = [runtime, runtime.for_tenant("acme"), runtime.for_tenant("globex")]
    async with trio.open_nursery() as staff:
        for view in views[: random.randint(1, 3)]:
            approver = random.choice(
                [answer_each, answer_in_rounds] if view is runtime else [answer_each]
            )
            staff.start_soon(approver, view, Random(random.random()))
        tickets = await open_tickets(views, habits, random)
        if "budgets" in habits:
            for view in dict.fromkeys(ticket.view for ticket in tickets):
                await view.budget("pool").set(tokens=random.choice([1, 300, 2000]))
                staff.start_soon(refill, view.budget("pool"), Random(random.random()))
        async with trio.open_nursery() as callers:
            for ticket in tickets:
                for _ in range(random.randint(1, 2)):
                    callers.start_soon(call, ticket, Random(random.random()))
                for steer in filter(None, map(STEERING.get, habits)):
                    callers.start_soon(now_and_then, steer, ticket, Random(random.random()))
        await trio.sleep(random.choice([0, 2, 60]))  # For the runs that nobody awaits.
        staff.cancel_scope.cancel()


async def open_tickets(views, habits, random):
    tickets = []
    they_talk = "messages" in habits or "topics" in habits
    views = [random.choice(views)] if they_talk else views
    for number in range(2 if they_talk else random.randint(1, 2)):
        calls = 8 * calls_to_others(tickets, number, habits)
        agent = random_agent(random, depth=random.randint(0, 2), calls=calls)
        if "workflows" in habits and number == 0:
            agent = next(workflows(random, calls))
        view = random.choice(views)
        session = view.session(agent, id=f"ticket-{number}")
        tickets.append(Ticket(view, agent, session, habits, tickets))
        if "topics" in habits:
            await session.subscribe("news")
    return tickets


def calls_to_others(tickets, number, habits):
    """The second agent is given the first. The first can only ask back through its own code."""

    async def ask_back(text: str) -> str:
        try:
            return (await tickets[0].session.ask(tickets[1].session, text)).text
        except (Deadlock, MessageRefused) as refusal:
            raise ToolError(str(refusal)) from None

    calls = []
    if "topics" in habits:
        [publish] = message_tools(publish=["news"], max_hops=2)
        calls.append((publish, Call(publish.name, topic="news", text="Hear this.")))
    if "messages" in habits and number == 0:
        calls.append((ask_back, Call("ask_back", text="And you?")))
    elif "messages" in habits:
        first = {"ticket-0": tickets[0].agent}
        for each in message_tools(send=first, ask=first, max_hops=3):
            calls.append((each, Call(each.name, to="ticket-0", text="How is it going?")))
    return calls


async def refill(budget, random):
    while True:
        await budget.wait_empty()
        await trio.sleep(random.choice([0, 1, 5]))
        await budget.raise_by(tokens=random.choice([200, 5000]))


def workflows(random, calls):
    """Those that random agents have as tools, to be run by themselves."""
    while True:
        for offer in random_agent(random, depth=1, calls=calls).tools:
            if offer.name.endswith("_flow"):
                yield offer.agent


async def call(ticket, random):
    await trio.sleep(random.choice([0, 0, 1, 3]))
    options = {"key": random.choice([None, None, "retry"]), "dry_run": random.random() < 0.05}
    ways = [wait, wait, watch]
    if "impatience" in ticket.habits:
        options["timeout"] = random.choice([None, None, None, 0, 2, 7])
        options["if_busy"] = random.choice(["queue", "queue", "reject", "interrupt"])
        ways += [leave_early, give_up, cancel_one]
    if "budgets" in ticket.habits:
        options["budget"] = "pool"
    if "grants" in ticket.habits:
        shares = {name: random.choice([None, 0, 1, 2]) for name in ("sub_agents", "rounds")}
        options["grant"] = BudgetGrant("share", tokens=random.choice([None, 900]), **shares)
        criteria = random.choice([[], ["It is right."]])
        options["criteria"] = [] if isinstance(ticket.agent, Workflow) else criteria
    with suppress(SessionBusy):
        await random.choice(ways)(ticket.session, random, options)


async def wait(session, random, options):
    await session.run("Go.", **options)


async def watch(session, random, options):
    run = await session.start("Go.", **options)
    pause, shown, seen = random.choice([0, 0.7]), "", []
    async for event in run.events():
        seen.append(event)
        if isinstance(event, TextDelta):
            shown += event.text
        elif isinstance(event, TextReset):
            shown = ""
        elif isinstance(event, Replied):
            # After a crash, or with another caller's key, the first replies may be long over.
            assert shown == event.reply or not any(isinstance(each, TextDelta) for each in seen)
            shown = ""
        await trio.sleep(pause)
    assert [event.id for event in seen] == sorted(event.id for event in seen)
    assert isinstance(seen[-1], RunEnded) and seen[-1].outcome == await run.wait()


async def leave_early(session, random, options):
    async with session.stream("Go.", **options) as events:
        async for _ in events:
            if random.random() < 0.3:
                break


async def give_up(session, random, options):
    with trio.move_on_after(random.choice([0, 0.5, 2, 5])):
        await session.run("Go.", **options)


async def cancel_one(session, random, options):
    run = await session.start("Go.", **options)
    await trio.sleep(random.choice([0, 0.5, 2]))
    await random.choice([run, *run.children, *run.children]).cancel()
    await run.wait()


async def now_and_then(steer, ticket, random):
    for _ in range(random.randint(1, 5)):
        await trio.sleep(random.choice([0, 0, 0.5, 1, 2]))
        await steer(ticket, random)


async def signal(ticket, random):
    for urgency in random.choices(URGENCIES, k=random.choice([1, 1, 3])):
        await send_signal(ticket.session, urgency, random)


async def send_signal(session, urgency, random):
    await session.signal(
        "Something has happened.",
        urgency=urgency,
        dedupe_key=random.choice([None, None, "same"]),
        coalesce_key=random.choice([None, None, "alike"]),
        ttl=random.choice([None, None, 0.5]),
        deadline=random.choice([None, None, 0.5]),
        directive=random.random() < 0.2,
        wake=urgency != "low" and random.random() < 0.3,
    )


async def mount(ticket, random):
    session, agent = ticket.session, ticket.agent
    if not agent.tools:  # A workflow of functions alone.
        return
    names = [offer.name for offer in agent.tools] + ["memory"] * bool(agent.memory)
    skills = [skill.name for skill in agent.skills]
    name = random.choice([*skills, *{"spare"}.intersection(names)] or [*names[:2], *names[-1:]])
    turns = random.choice([None, 1, 2])
    if name in skills and random.random() < 0.7:
        await session.activate_skill(name, turns=turns)
        await trio.sleep(random.choice([0, 2]))
        await session.deactivate_skill(random.choice(skills))
    elif random.random() < 0.4:
        await session.unmount(name)
    else:
        await session.mount(name, turns=turns, pinned=not turns and random.random() < 0.7)


async def note(ticket, random):
    session = ticket.session
    key, text = random.choice(["tea", "milk"]), "Tea is in aisle 4. " * random.choice([1, 70])
    match random.randint(0, 5):
        case 0:
            await session.compact()
        case 1:
            await session.update_task(plan=["Look."], preserved_refs=["call_2"], criteria=["Seen."])
        case 2:
            await session.add_instructions("Be brief.")
        case 3:
            await session.remove_knowledge(key)
        case _:
            await session.add_knowledge(text, key=key, pinned=random.random() < 0.3)


async def write(ticket, random):
    to = random.choice(ticket.crowd).session
    options = {"key": random.choice([None, "once"]), "timeout": random.choice([None, None, 2])}
    with trio.move_on_after(random.choice([1, 100])):
        await random.choice([ticket.session.send, ticket.session.ask])(to, "Hello.", **options)


async def broadcast(ticket, random):
    session = ticket.session
    if random.random() < 0.4:
        await random.choice([session.subscribe, session.unsubscribe])("news")
    else:
        await random.choice([session, ticket.view]).publish("news", "Hear this.")


STEERING = {
    "signals": signal,
    "mounts": mount,
    "notes": note,
    "messages": write,
    "topics": broadcast,
}


async def answer_each(view, random):
    while True:
        await answer(view, await view.approvals.next(), random)


async def answer_in_rounds(view, random):
    """Polls the store, and so can answer a request of a tree that is still being resumed."""
    pause = 0.25
    while True:
        requests = await view.approvals.pending()
        for request in requests:
            await answer(view, request, random)
        pause = 0.25 if requests else pause * 2
        await trio.sleep(pause)
        if pause > 1e7:
            await answer_each(view, random)


async def answer(view, request, random):
    await trio.sleep(random.choice([0, 0, 1, 20]))
    with suppress(ApprovalClosed):
        if random.random() < 0.2:
            await view.approvals.deny(request.id, reason="No.")
        else:
            edit = random.choice([None, None, {"n": 1}, {"n": "invalid"}])
            if request.effect and edit:
                edit = random.choice([edit, request.arguments | {"payload": {"n": 1}}])
            terms = {
                "level": request.level + random.randint(0, 1),
                "standing": random.random() < 0.3,
            }
            await view.approvals.approve(request.id, arguments=edit, **terms)
