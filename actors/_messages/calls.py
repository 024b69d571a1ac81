"""What each message tool does. A call names its message, so it can be repeated after a crash."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from greenroom.actors._agents.definition import Definition
from greenroom.actors._builtins.backstage import backstage_of
from greenroom.actors._errors import RunNotFound, RuntimeClosed, UnknownAgent
from greenroom.actors._inputs import checked_text
from greenroom.actors._messages.errors import MessageRefused
from greenroom.actors._messages.order import CallOrder
from greenroom.actors._messages.outgoing import Outgoing
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.records import SessionKey
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.errors import InDoubt, ToolError
from greenroom.kernel import Preempt, Termination

_ORDER = CallOrder(
    ["send_message", "ask_agent", "publish_message", "subscribe_topic", "unsubscribe_topic"]
)


class _Call:
    """One call of a message tool."""

    def __init__(self, context: Context) -> None:
        backstage = backstage_of(context)
        self._kernel = backstage.kernel
        self._context = context
        self.run, self.job, self.post = backstage.run, backstage.job, backstage.services.post

    def message(self, text: str, max_hops: int) -> Outgoing:
        """A sub-agent writes in the name of the session at its root."""
        context, root = self._context, self.run.request.root
        return Outgoing(
            tenant=root.tenant,
            sender=root.id,
            text=checked_text("The message", text),
            run=self.run,
            effect_id=context.effect_id,
            deps=context.deps,
            max_hops=max_hops,
        )

    def recipient(self, id: str, agent: Definition | str) -> tuple[SessionKey, Definition]:
        """The session with this id in the caller's tenant, and its agent."""
        key = SessionKey(self.run.request.root.tenant, id)
        return key, self.post.courier.agent_of(key, agent) if isinstance(agent, str) else agent

    def will_resume(self) -> bool:
        """Whether it was cut short by a stop or a crash, and not by a cancel or a signal."""
        is_preempted = any(isinstance(each, Preempt) for each in self._kernel.pending.values())
        return self.run.cancel_reason is None and not is_preempted

    def let_the_next_go(self) -> None:
        """Called once the message is stored."""
        _ORDER.note_passed(self.run, self.job)


@asynccontextmanager
async def _in_turn(context: Context) -> AsyncIterator[_Call]:
    call = _Call(context)
    # To cut it short leaves nothing in doubt, so a runtime that closes need not wait for it.
    call.job.must_finish = False
    call.run.close_if_stopped()
    try:
        await _ORDER.wait(call.run, call.job)
        yield call
    except RuntimeClosed:
        await trio.sleep_forever()  # Its run is being stopped too.
    except (MessageRefused, RunNotFound, UnknownAgent, ValueError) as refusal:
        raise ToolError(str(refusal)) from None
    except StoreError:
        raise InDoubt("The store failed, so the message may or may not have arrived.") from None
    finally:
        call.let_the_next_go()


async def send(context: Context, to: str, agent: Definition | str, text: str, hops: int) -> str:
    """Store a message."""
    async with _in_turn(context) as call:
        await call.post.send(call.message(text, hops), *call.recipient(to, agent))
    return f"Sent to {to}."


async def ask(context: Context, to: str, agent: Definition | str, text: str, hops: int) -> str:
    """Store a message, and give the reply."""
    async with _in_turn(context) as call:
        message, (key, agent) = call.message(text, hops), call.recipient(to, agent)
        outcome = await call.post.ask(
            message, key, agent, on_stored=call.let_the_next_go, will_resume=call.will_resume
        )
    if outcome.termination is not Termination.COMPLETED:
        last_words = f" Its last reply was: {outcome.text}" if outcome.text else ""
        raise ToolError(f"{to} did not finish ({outcome.termination}).{last_words}")
    return outcome.text


async def publish(context: Context, topic: str, text: str, hops: int) -> str:
    """Store a message for each subscriber."""
    async with _in_turn(context) as call:
        runs = await call.post.publish(call.message(text, hops), topic)
    return f"Published. Subscribers reached: {len(runs)}."


async def subscribe(context: Context, topic: str) -> str:
    """Add the session at the caller's root to a topic."""
    async with _in_turn(context) as call:
        root, courier = call.run.root.request, call.post.courier
        await courier.subscribe(root.session, topic, courier.agent_of(root.session, root.path[0]))
    return f"Subscribed to {topic}."


async def unsubscribe(context: Context, topic: str) -> str:
    """Take that session off a topic."""
    async with _in_turn(context) as call:
        await call.post.courier.unsubscribe(call.run.request.root, topic)
    return f"Unsubscribed from {topic}."
