"""The agents of the soak, whose tools work, fail, hang or wait for a person."""

import time

import trio

from greenroom import Agent, Context, OpenAIChat, tool


async def add(context: Context[None], a: int, b: int) -> int:
    context.progress("Adding.")
    return a + b


def in_thread() -> str:
    return "Done in a thread."


async def fail() -> None:
    raise RuntimeError("A scripted failure.")


@tool(timeout=0.2)
async def time_out() -> None:
    await trio.sleep_forever()


@tool(timeout=0.1)
def outstay_thread() -> None:
    time.sleep(0.3)


async def hang() -> None:
    await trio.sleep_forever()


@tool(approval="required", approval_timeout=2.5)
async def refund() -> str:
    return "Refunded."


def build(url: str) -> Agent:
    """A desk with a clerk under it. The provider at `url` takes each prompt as a script."""
    model = OpenAIChat("scripted", base_url=url, api_key="", timeout=2)
    tools = [add, in_thread, fail, time_out, outstay_thread, hang, refund]
    clerk = Agent(model, name="clerk", tools=tools)
    return Agent(model, name="desk", tools=[*tools, clerk.as_tool()])
