"""The handle through which people settle calls whose outcome is unknown."""

import json
from datetime import UTC, datetime
from typing import Any

from attrs import frozen

from greenroom.actors._inputs import checked_label, checked_text, optional_label
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.link import Link
from greenroom.effects._idempotency.records import EndKey, KeyState, Replay
from greenroom.effects._ledger.entries import settlement_entry
from greenroom.effects._options import checked_switch
from greenroom.effects._outputs.outlet import PLAIN
from greenroom.effects._stores.errors import NotInDoubt
from greenroom.effects._stores.records import Doubt, OpenDoubt
from greenroom.effects._stores.writes import Settle
from greenroom.kernel import Message


@frozen(kw_only=True)
class DoubtfulCall:
    """A call that had started, and that may or may not have taken effect.

    `id` is the tool's `Context.effect_id`. `arguments` are those that it ran with, and `code` says
    what cut it short. The rest is as for an approval request.
    """

    id: str
    tool: str
    arguments: dict[str, Any]
    code: str
    path: tuple[str, ...]
    session_id: str
    root_session_id: str
    run_id: str
    tenant: str | None
    metadata: dict[str, Any]
    noted_at: datetime


class Doubts:
    """The calls in doubt of every session, at any depth, that this view of the runtime may see."""

    def __init__(self, link: Link, tenant: str | None) -> None:
        self._link = link
        self._tenant = tenant

    async def pending(self) -> list[DoubtfulCall]:
        """Those that nobody has settled, oldest first. Their runs do not wait for that."""
        return [_call_of(each) for each in await self._link.call(_open_doubts, self._tenant)]

    async def settle(
        self, id: str, *, happened: bool, result: str | None = None, by: str | None = None
    ) -> None:
        """Say what became of a call. Raises `GreenroomError` unless it is in doubt.

        The ledger records it, and the conversation's model is told before its next call. If the
        call `happened`, its idempotency key replays `result`; if not, the key is free again.
        """
        checked_switch("happened", happened)
        result = None if result is None else PLAIN.text(checked_text("result", result))
        id, by = checked_label("id", id), optional_label("by", by)
        await self._link.call(_settle, id, self._tenant, happened, result, by)


async def _open_doubts(core: Core, viewer: str | None) -> list[OpenDoubt]:
    return await core.services.store.doubts(viewer)


async def _settle(
    core: Core, id: str, viewer: str | None, happened: bool, result: str | None, by: str | None
) -> None:
    services = core.services
    found = await services.store.doubts(viewer, id=id)
    if not found:
        raise NotInDoubt(id)
    doubt, root, at_ms = found[0].doubt, found[0].run.root, services.host.now_ms()
    replay = Replay(text=result or "It took effect.") if happened else None
    write = Settle(
        doubt_id=id,
        token=services.host.new_id("settlement"),
        entry=settlement_entry(doubt.capability, doubt.call.name, id, at_ms, happened=happened),
        key_end=EndKey(
            token=id, at_ms=at_ms, state=KeyState.COMPLETED if happened else None, replay=replay
        ),
        note=_note(doubt, happened, result, by),
    )
    await services.journal.submit(write).wait()
    if actor := core.sessions.actor_of(root):
        await actor.read_inbox()


def _note(doubt: Doubt, happened: bool, result: str | None, by: str | None) -> Message:
    call = f"{doubt.call.name} with {doubt.call.arguments_json[:1000]}"
    verdict = "did take effect" if happened else "did not take effect"
    text = f"[{by or 'A person'} has checked the interrupted call to {call}: it {verdict}.]"
    text += f"\n{result}" if result else ""
    return Message("user", text, code="call_settled", secret=doubt.call.secret)


def _call_of(found: OpenDoubt) -> DoubtfulCall:
    run, doubt = found.run, found.doubt
    return DoubtfulCall(
        id=doubt.id,
        tool=doubt.call.name,
        arguments=doubt.call.arguments,
        code=doubt.code,
        path=run.path,
        session_id=run.session.id,
        root_session_id=run.root.id,
        run_id=run.id,
        tenant=run.session.tenant,
        metadata=json.loads(run.metadata_json),
        noted_at=datetime.fromtimestamp(doubt.at_ms / 1000, UTC),
    )
