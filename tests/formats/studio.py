"""The agents of the studio stores in this folder, which use what the shop's do not.

Run this to write a store in today's format:

python tests/formats/studio.py tests/formats/studio-N.db
"""

import sqlite3
import sys

import trio

from greenroom import (
    Agent,
    Constraint,
    ContextPolicy,
    EntropyWatch,
    Loop,
    Memory,
    Milestone,
    Policy,
    RateLimit,
    Rounds,
    Rule,
    Skill,
    open_runtime,
    tool,
)
from greenroom.simulation import Call, ScriptedModel
from greenroom.workflows import Reduce, Spawn, Workflow

PAGES = 12
A_CENTURY = 100 * 365 * 24 * 3600


async def read(page: int) -> str:
    return f"Page {page}. " + "words " * (2000 if page == 1 else 120)


async def publish(copies: int) -> str:
    return f"Published {copies}."


async def is_drafted(context, answer):
    return answer == "Drafted."


async def is_out(context, answer):
    return answer == "It is out."


def joined(draft: str, checks: list[str]) -> str:
    return f"{draft} {len(checks)} checks."


def cast():
    """An editor that ends up waiting for a person, a workflow that does too, and a sleeper."""
    script = [
        [
            Call("skill", name="style"),
            Call("update_plan", plan=["Read", "Publish"], current_step=1),
        ],
        *(Call("read", page=page) for page in range(1, PAGES + 1)),
        "Drafted.",
        Call("publish", copies=3),
        Call("read_result", call_id="call_9", max_bytes=7),
        "It is out.",
    ]
    editor = Agent(
        ScriptedModel(script),
        name="editor",
        tools=[read, publish],
        context=ContextPolicy(window=2500),
        loop=Loop(
            plan=True,
            entropy=EntropyWatch(),
            milestones=[
                Milestone("draft", check=is_drafted, unlocks=["publish"]),
                Milestone("launch", check=is_out),
            ],
        ),
        policy=Policy(
            rules=[Rule("publish", "ask_user")],
            constraints=[Constraint("publish", "copies", max=5)],
            rate_limits=[RateLimit("read", calls=100, seconds=A_CENTURY)],
        ),
        skills=[Skill("style", "The house style.", "Write short sentences.")],
    )
    keep = Call("remember", name="tea", content="Green tea", description="What they drink")
    front = Agent(
        ScriptedModel([keep, Call("transfer_to_editor")]),
        name="front",
        memory=Memory(),
        handoffs=[editor],
    )
    gated = tool(publish, approval="required")
    checker = Agent(
        ScriptedModel([Call("publish", copies=1), "Fine."]), name="checker", tools=[gated]
    )
    nodes = [
        Spawn("draft", Agent(ScriptedModel(["A draft."]), name="writer")),
        Spawn("checks", checker, "Check the {item} of {draft}", over=["facts"]),
        Reduce("joined", joined),
    ]
    sleep = Call("pace", next="sleep", reason="Nothing new.")
    watchman = Agent(
        ScriptedModel([sleep, "Asleep.", "Awake."]),
        name="watchman",
        loop=Loop(rounds=Rounds(min_sleep=20 * 365 * 24 * 3600, max_sleep=1e9)),
    )
    return front, Workflow("review", nodes), watchman


async def write(path):
    front, review, watchman = cast()
    async with open_runtime(store=f"sqlite:///{path}") as runtime:
        await runtime.budget("house").set(tokens=1_000_000)
        book = runtime.session(front, id="book")
        await book.add_knowledge("The press is in Oslo.", key="press", pinned=True)
        await book.start("Publish my book.", budget="house")
        await runtime.approvals.next()
        await book.signal("Use blue covers.", dedupe_key="covers", directive=True)

        await runtime.session(review, id="review").start("Write.")
        await runtime.approvals.next()

        night = runtime.session(watchman, id="night")
        await night.subscribe("alarms")
        async for event in (await night.start("Keep watch.")).events():
            if event.kind == "observed" and event.observation.kind == "round_paced":
                break

        await runtime.session(watchman, id="unborn").signal("Unread.")


if __name__ == "__main__":
    trio.run(write, sys.argv[1])
    db = sqlite3.connect(sys.argv[1])
    db.execute("VACUUM")
    db.close()
