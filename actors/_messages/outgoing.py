"""A message before it has a recipient, and the run that it becomes."""

import json

from attrs import field, frozen

from greenroom.actors._agents.definition import Definition
from greenroom.actors._messages.errors import MessageRefused
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._host import Host
from greenroom.effects._stores.records import (
    Envelope,
    RunRequest,
    SessionKey,
    asked_run_id,
    derived_id,
)

DEFAULT_MAX_HOPS = 10


@frozen(kw_only=True)
class Outgoing:
    """`sender` is the id of a root session, or None for the host.

    One that is sent from inside a `run` has that run's budget and metadata unless it is given its
    own, and is one hop further. One that a built-in tool sends is named by the call's `effect_id`.
    """

    tenant: str | None
    sender: str | None
    text: str
    run: LiveRun | None = None
    effect_id: str | None = None
    key: str | None = None
    deps: object = field(default=None, repr=False)
    metadata_json: str | None = None
    budget: str | None = None
    timeout: float | None = None
    max_hops: int = DEFAULT_MAX_HOPS

    def to(
        self,
        recipient: SessionKey,
        agent: Definition,
        host: Host,
        *,
        topic: str | None = None,
        awaited: bool = False,
    ) -> RunRequest:
        """The run that it is in one session. Raises `MessageRefused` if it has come too far."""
        cause = self.run.root.request if self.run else None
        hops = cause.envelope.hops + 1 if cause and cause.envelope else 1
        if hops > self.max_hops:
            raise MessageRefused(
                f"The message was not sent: it would end a chain of {hops} messages, each caused "
                f"by the one before, and the limit is {self.max_hops} (max_hops).",
                recipients=[recipient.id],
            )
        asker = self.run.request.id if self.run and awaited else None
        key = self.effect_id or self.key
        return RunRequest(
            id=self._run_id(recipient, host, awaited=awaited),
            session=recipient,
            root=recipient,
            path=(agent.name,),
            prompt=self._prompt(topic, awaited=awaited),
            limits=agent.limits,
            created_ms=host.now_ms(),
            timeout=self.timeout,
            metadata_json=self.metadata_json or (cause.metadata_json if cause else "{}"),
            # Two senders may well choose the same key.
            key=key and derived_id("message", f"{self.sender or ''}\n{topic or ''}", key),
            budget=self.budget or (cause.budget if cause else None),
            envelope=Envelope(sender=self.sender, hops=hops, asker=asker),
        )

    def _run_id(self, recipient: SessionKey, host: Host, *, awaited: bool) -> str:
        if self.effect_id is None:
            return host.new_id("run")
        if awaited:
            return asked_run_id(self.effect_id)
        return derived_id("run", self.effect_id, recipient.id)

    def _prompt(self, topic: str | None, *, awaited: bool) -> str:
        """Every line that the sender wrote is marked, so none can pass for the heading."""
        heading = f"Message from {'the host' if self.sender is None else _quoted(self.sender)}"
        if topic is not None:
            heading += f" on the topic {_quoted(topic)}"
        if awaited:
            heading += ", who waits for your reply"
        return "\n> ".join([f"{heading}:", *(self.text.splitlines() or [""])])


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
