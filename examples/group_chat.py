"""Three agents write a slogan together. Who speaks next is a function that you can replace.

    python examples/group_chat.py

The models are scripted, so this needs no key and no network.
"""

from collections.abc import Awaitable, Callable

import trio

from greenroom import Agent, Runtime, open_runtime
from greenroom.simulation import ScriptedModel

Transcript = list[tuple[str, str]]
Chooser = Callable[[list[str], Transcript], Awaitable[str | None]]


async def group_chat(
    runtime: Runtime, id: str, agents: list[Agent], task: str, choose: Chooser, turns: int = 20
) -> Transcript:
    """Each speaker is told what was said since its last turn.

    Every question has a key, so after a crash the same call catches up and pays for nothing twice.
    """
    chair = runtime.session(agents[0], id=f"{id}/chair")
    seats = {agent.name: runtime.session(agent, id=f"{id}/{agent.name}") for agent in agents}
    transcript, heard = [("user", task)], dict.fromkeys(seats, 0)
    for turn in range(turns):
        if (speaker := await choose(list(seats), transcript)) is None:
            break
        news = "\n".join(f"{name}: {text}" for name, text in transcript[heard[speaker] :])
        outcome = await chair.ask(seats[speaker], news, key=f"turn {turn}")
        transcript.append((speaker, outcome.output))
        heard[speaker] = len(transcript)
    return transcript


async def round_robin(names: list[str], transcript: Transcript) -> str | None:
    if transcript[-1][1] == "Approved.":
        return None
    return names[(len(transcript) - 1) % len(names)]


def moderated_by(runtime: Runtime, id: str, moderator: Agent) -> Chooser:
    """A model names the next speaker. Any other answer ends the chat."""
    session = runtime.session(moderator, id=f"{id}/moderator")

    async def choose(names: list[str], transcript: Transcript) -> str | None:
        question = "{}: {}\n".format(*transcript[-1]) + f"Who is next, of {', '.join(names)}?"
        answer = (await session.run(question, key=f"turn {len(transcript)}")).output.strip()
        return answer if answer in names else None

    return choose


def scripted(name: str, *replies: str) -> Agent:
    return Agent(ScriptedModel(replies), name=name)


async def main() -> None:
    team = [
        scripted("writer", "Tea: it is hot and wet.", "Tea: take five."),
        scripted("critic", "So is a bath.", "Short and true."),
        scripted("editor", "Try again.", "Approved."),
    ]
    moderator = scripted("moderator", "writer", "critic", "writer", "critic", "nobody")
    async with open_runtime() as runtime:
        for id, choose in (
            ("in-turn", round_robin),
            ("moderated", moderated_by(runtime, "moderated", moderator)),
        ):
            print(f"--- {id}")
            for name, text in await group_chat(runtime, id, team, "A slogan for tea.", choose):
                print(f"{name}: {text}")


if __name__ == "__main__":
    trio.run(main)
