"""A timeout stops a tool halfway. The model is told so, and the conversation goes on.

The model is scripted, so this needs no key.
"""

import trio

from greenroom import Agent, open_runtime
from greenroom.simulation import Call, ScriptedModel


async def crawl(site: str) -> str:
    """Read every page of a site."""
    try:
        await trio.sleep(3600)
    finally:
        print(f"(the crawl of {site} has stopped)")
    return "All read."


script = [Call("crawl", site="the archive"), "I ran out of time. Shall I try one section?"]
researcher = Agent(ScriptedModel(script), name="researcher", tools=[crawl])


async def main():
    async with open_runtime() as runtime:
        session = runtime.session(researcher)
        outcome = await session.run("Summarise the archive.", timeout=1)
        print(f"Ended as {outcome.termination}, for reason {outcome.cancel_reason}.")

        await session.run("What happened?")
        for message in await session.history():
            print(f"{message.role:>9}: {message.text or [call.name for call in message.calls]}")


if __name__ == "__main__":
    trio.run(main)
