"""The routes that OpenAI's clients call."""

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from greenroom._http.errors import NO_RETRY, invalid, refusal_for
from greenroom._http.replies import json_response
from greenroom._server.attending import Attendance, OnDisconnect
from greenroom._server.chat import shapes
from greenroom._server.chat.answers import Chunks, completion_of
from greenroom._server.chat.prompts import prompt_of
from greenroom._server.exchange import Exchange
from greenroom._server.starting import start_run
from greenroom.actors._agents.definition import Definition


async def list_models(exchange: Exchange, _: None) -> shapes.Models:
    """The agents, as OpenAI's clients list models."""
    return shapes.Models([shapes.Model(name) for name in exchange.agents])


async def get_model(exchange: Exchange, _: None) -> shapes.Model:
    """One agent, as a model."""
    return shapes.Model(exchange.agent(exchange.id).name)


async def create_chat_completion(exchange: Exchange, chat: shapes.ChatRequest) -> ASGIApp:
    """Run an agent as OpenAI's clients call a model."""
    agent = exchange.agent(chat.model)
    _check_supported(chat, agent)
    prompt, images = prompt_of(chat)
    run = await start_run(
        exchange, agent.name, chat.session_id, prompt, images=images, metadata=chat.metadata
    )
    attendance = Attendance(exchange, run, _on_disconnect(exchange, chat))
    created = int(exchange.runtime.now())
    if chat.stream:
        with_usage = bool(chat.stream_options and chat.stream_options.include_usage)
        empty = shapes.ChatChunk(run.id, created, agent.name, [])
        chunks = Chunks(empty, live=agent._output is None, with_usage=with_usage)
        return attendance.stream(chunks.show)
    try:
        outcome = await attendance.wait(run.wait)
    except ClientDisconnect:
        raise
    except Exception as error:
        refusal = refusal_for(error)
        refusal.headers |= NO_RETRY
        raise refusal from None
    exchange.runs.discount(run)
    return json_response(completion_of(outcome, model=agent.name, created=created))


def _check_supported(chat: shapes.ChatRequest, agent: Definition) -> None:
    if chat.tools or chat.functions:
        raise invalid(
            "An agent runs its own tools and cannot call the client's. Leave out `tools`."
        )
    if chat.response_format and chat.response_format.type != "text" and agent._output is None:
        problem = f"Agent {agent.name!r} answers in text."
        fix = "Leave out `response_format`, or give the agent an output_type."
        raise invalid(f"{problem} {fix}")


def _on_disconnect(exchange: Exchange, chat: shapes.ChatRequest) -> OnDisconnect:
    """These clients stop an answer by leaving. One that sends a key means to come back for it."""
    return chat.on_disconnect or ("continue" if exchange.key else "cancel")
