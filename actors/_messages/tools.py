"""The tools with which a model sends messages."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from greenroom.actors._messages import calls
from greenroom.actors._messages.grants import Recipients, checked_recipients, checked_topics
from greenroom.actors._messages.outgoing import DEFAULT_MAX_HOPS
from greenroom.effects._options import checked_count
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import Tool, tool


def message_tools(
    *,
    send: Recipients = (),
    ask: Recipients = (),
    publish: Iterable[str] = (),
    subscribe: Iterable[str] = (),
    max_hops: int = DEFAULT_MAX_HOPS,
) -> list[Tool]:
    """Tools for an agent's `tools=`, which reach only what is named here, in the caller's tenant.

    Args:
        send: Who can be sent a message, with `send_message`. Give agents, or names from
            `open_runtime(agents=)`: a list, if each session's id is its agent's name, or else a
            dict by session id.
        ask: Who can be asked and awaited, with `ask_agent`, in the same form.
        publish: The topics for `publish_message`.
        subscribe: The topics for `subscribe_topic` and `unsubscribe_topic`.
        max_hops: The longest chain of messages, each caused by the one before, that they extend.
    """
    checked_count("max_hops", max_hops)
    told, asked = checked_recipients("send", send), checked_recipients("ask", ask)
    spoken_on, heard = checked_topics("publish", publish), checked_topics("subscribe", subscribe)

    async def send_message(context: Context, to: str, text: str) -> str:
        """Leave a message for another agent, and go on without a reply."""
        return await calls.send(context, to, told[to], text, max_hops)

    async def ask_agent(context: Context, to: str, text: str) -> str:
        """Send a message to another agent, and wait for its reply."""
        return await calls.ask(context, to, asked[to], text, max_hops)

    async def publish_message(context: Context, topic: str, text: str) -> str:
        """Leave a message for every agent that subscribes to a topic."""
        return await calls.publish(context, topic, text, max_hops)

    async def subscribe_topic(context: Context, topic: str) -> str:
        """Receive a topic's messages from now on."""
        return await calls.subscribe(context, topic)

    async def unsubscribe_topic(context: Context, topic: str) -> str:
        """Receive no more of a topic's messages."""
        return await calls.unsubscribe(context, topic)

    tools = [
        *_limited(send_message, "to", told),
        *_limited(ask_agent, "to", asked),
        *_limited(publish_message, "topic", spoken_on),
        *_limited(subscribe_topic, "topic", heard),
        *_limited(unsubscribe_topic, "topic", heard),
    ]
    if not tools:
        raise ValueError('Name whom the tools may reach, as in message_tools(send=["editor"]).')
    return tools


def _limited(function: Callable[..., Any], parameter: str, names: Iterable[str]) -> list[Tool]:
    """The tool, if there are any names. Its schema shows them, and admission refuses all others."""
    if not (choices := tuple(names)):
        return []
    function.__annotations__[parameter] = Literal[choices]
    return [tool(function, repeatable=True)]
