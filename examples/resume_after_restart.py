"""One runtime asks for an approval and closes. Another opens the same file and finishes the run.

The model is scripted, so this needs no key.
"""

import tempfile

import trio

from greenroom import Agent, open_runtime, tool
from greenroom.simulation import Call, ScriptedModel


def build(version: str) -> str:
    """Build a release."""
    print(f"Building {version}. This is printed once.")
    return "Built."


@tool(approval="required")
def publish(version: str) -> str:
    """Publish a release that has been built."""
    return "Published."


script = [Call("build", version="2.0"), Call("publish", version="2.0"), "Version 2.0 is out."]
releaser = Agent(ScriptedModel(script), name="releaser", tools=[build, publish])


async def main(store):
    async with open_runtime(store=store) as runtime:
        await runtime.session(releaser, id="release-2.0").start("Release version 2.0.")
        request = await runtime.approvals.next()
        print(f"Closing while {request.tool} waits for approval.")

    async with open_runtime(store=store, agents=[releaser]) as runtime:
        [run] = await runtime.resume()
        [request] = await runtime.approvals.pending()
        await runtime.approvals.approve(request.id)
        print((await run.wait()).output)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        trio.run(main, f"sqlite:///{folder}/releases.db")
