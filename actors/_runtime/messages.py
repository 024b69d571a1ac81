"""The options of a message that code sends."""

from collections.abc import Mapping
from typing import Any, TypedDict

from greenroom.actors._errors import UnknownAgent
from greenroom.actors._inputs import (
    check_option_names,
    checked_label,
    checked_text,
    json_object,
    optional_label,
)
from greenroom.actors._messages.courier import Courier
from greenroom.actors._messages.outgoing import Outgoing
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runtime.budgets import SharedBudget, budget_name
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.run import Run
from greenroom.effects._bridge.callers import calling_task
from greenroom.effects._seconds import checked_seconds
from greenroom.effects._stores.records import RunRequest, SessionKey
from greenroom.effects._tools.output_type import OutputType


class MessageOptions(TypedDict, total=False):
    """The keyword options of `send`, `ask` and `publish`. They apply to each recipient's run."""

    key: str | None
    """A key that this sender has used before sends nothing, and finds the first message."""
    timeout: float | None
    deps: object
    metadata: Mapping[str, Any] | None
    budget: SharedBudget | str | None


def outgoing(
    link: Link, tenant: str | None, sender: str | None, text: str, options: MessageOptions
) -> Outgoing:
    """A checked message. If one of the sender's own tools is sending it, it is from that run."""
    check_option_names(options, MessageOptions)
    metadata = options.get("metadata")
    return Outgoing(
        tenant=tenant,
        sender=sender,
        text=checked_text("The message", text),
        run=None if sender is None else _calling_run(link, SessionKey(tenant, sender)),
        key=optional_label("key", options.get("key")),
        deps=options.get("deps"),
        metadata_json=None if metadata is None else json_object("metadata", metadata),
        budget=budget_name(options.get("budget"), tenant),
        timeout=checked_seconds("timeout", options.get("timeout")),
    )


async def publish(link: Link, message: Outgoing, topic: str) -> list[Run]:
    """The runs of a message on a topic."""
    post = link.core.services.post
    requests = await link.on_trio(post.publish, message, checked_label("topic", topic))
    return [Run(link, request, _output_type(post.courier, request)) for request in requests]


def _output_type(courier: Courier, request: RunRequest) -> OutputType | None:
    try:
        return courier.agent_of(request.session, request.path[0])._output
    except UnknownAgent:  # It has unsubscribed since.
        return None


def _calling_run(link: Link, root: SessionKey) -> LiveRun | None:
    actor, task = link.core.sessions.actor_of(root), calling_task()
    if actor is None or task is None:
        return None
    runs = (each for run in actor.runs.values() for each in run.tree())
    return next((run for run in runs if run.jobs and run.jobs.encloses(task)), None)
