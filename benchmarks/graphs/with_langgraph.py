"""python -m graphs.with_langgraph WORKER COUNT

A fan-out with `Send`, and no checkpointer. WORKER is `agent`, from create_agent, or `model`, which
only calls the model.
"""

import asyncio
import operator
import sys
import time
from typing import Annotated, TypedDict

from harness.offline import go_offline
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, StateGraph
from langgraph.types import Send


class Scripted(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, *args, **kwargs):
        raise NotImplementedError

    async def _agenerate(self, *args, **kwargs):
        await asyncio.sleep(0)
        return ChatResult(generations=[ChatGeneration(message=AIMessage("done"))])


class State(TypedDict):
    tasks: list[str]
    outputs: Annotated[list[str], operator.add]
    count: int


model = Scripted()
agent = create_agent(model, [], system_prompt="Work.")


async def ask_agent(task):
    state = await agent.ainvoke({"messages": [("user", task)]})
    return {"outputs": [state["messages"][-1].content]}


async def ask_model(task):
    reply = await model.ainvoke([("system", "Work."), ("user", task)])
    return {"outputs": [reply.content]}


async def join(state):
    return {"count": state["outputs"].count("done")}


async def send_each(state):
    return [Send("each", task) for task in state["tasks"]]


async def run(worker, count):
    graph = StateGraph(State)
    graph.add_node("each", {"agent": ask_agent, "model": ask_model}[worker])
    graph.add_node("join", join)
    graph.add_conditional_edges(START, send_each)
    graph.add_edge("each", "join")
    state = await graph.compile().ainvoke({"tasks": [f"Task {n}" for n in range(count)]})
    assert state["count"] == count


async def main(worker, count):
    attempts = go_offline()
    await run(worker, 10)
    began = time.process_time()
    await run(worker, count)
    print(time.process_time() - began)
    assert not attempts


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
