"""LangGraph: one compiled graph, from create_agent."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from harness.workload import Session, Workload, client_options
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool


def scripted(work: Workload):
    class Scripted(BaseChatModel):
        @property
        def _llm_type(self):
            return "scripted"

        def bind_tools(self, tools, **kwargs):
            return self

        def _generate(self, *args, **kwargs):
            raise NotImplementedError

        async def _agenerate(self, messages, stop=None, run_manager=None, **kwargs):
            call = await work.model(messages[-1].content if messages[-1].type == "tool" else 0)
            if call:
                reply = AIMessage(
                    "", tool_calls=[{"id": call.id, "name": "add", "args": call.arguments}]
                )
            else:
                reply = AIMessage("done")
            return ChatResult(generations=[ChatGeneration(message=reply)])

    return Scripted()


def remote(url: str):
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model="scripted", **client_options(url), streaming=True)


def build_agent(work: Workload, saver=None):
    model = remote(work.url) if work.url else scripted(work)
    return create_agent(model, [tool(work.add)], system_prompt=work.system, checkpointer=saver)


@asynccontextmanager
async def open_peer(work: Workload, store: Path | None) -> AsyncIterator[Session]:
    async with AsyncExitStack() as stack:
        saver = None
        if store:
            from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

            saver = await stack.enter_async_context(
                AsyncSqliteSaver.from_conn_string(str(store / "log.db"))
            )
        agent = build_agent(work, saver)

        async def session(id: str) -> str:
            state = await agent.ainvoke(
                {"messages": [("user", work.prompt)]},
                {"recursion_limit": 2 * work.limit, "configurable": {"thread_id": id}},
                durability="sync" if store else None,
            )
            return state["messages"][-1].content

        yield session
