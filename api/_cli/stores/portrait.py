"""What `greenroom show` knows of a session. No value of a secret tool gets into it."""

from datetime import UTC, datetime
from typing import Any

from attrs import asdict, evolve, frozen

from greenroom import ApprovalRequest, DoubtfulCall, Message, SessionInfo, Usage
from greenroom._cli.stores.access import Access
from greenroom._cli.stores.journal import Remark, read_remarks
from greenroom.actors._past import listing
from greenroom.actors._runtime.past import key_of
from greenroom.actors._watching.masking import masked_message, masked_request
from greenroom.actors._watching.remarks import signal_line
from greenroom.effects._host import Host
from greenroom.effects._stores.records import SessionKey, StoredRun
from greenroom.effects._stores.store import Store
from greenroom.kernel import DeliverSignal, ToolCall


@frozen(kw_only=True)
class RunSummary:
    """`termination` and `usage`, which includes its children's, are None until it has ended."""

    id: str
    session_id: str
    parent_id: str | None
    path: tuple[str, ...]
    key: str | None
    created_at: datetime
    termination: str | None
    error: str | None
    usage: Usage | None


@frozen(kw_only=True)
class Portrait:
    """The session `id`, in the tree of `root`. `children` are the runs beneath it, at any depth."""

    id: str
    root: SessionInfo
    messages: list[Message]
    remarks: list[Remark]
    unread_signals: list[str]
    runs: list[RunSummary]
    children: list[RunSummary]
    approvals: list[ApprovalRequest]
    doubts: list[DoubtfulCall]

    @property
    def usage(self) -> Usage:
        """That of the runs that have ended."""
        return sum((run.usage for run in self.runs if run.usage), Usage())

    def as_fields(self) -> dict[str, Any]:
        """For JSON."""
        return {
            **asdict(self.root),
            "id": self.id,
            "root_session_id": self.root.id,
            "message_count": len(self.messages),
            "usage": asdict(self.usage),
            "messages": [_fields_of(message) for message in self.messages],
            "unread_signals": self.unread_signals,
            **{
                name: [asdict(each) for each in getattr(self, name)]
                for name in ("remarks", "runs", "children", "approvals", "doubts")
            },
        }


async def read_portrait(access: Access, session_id: str) -> Portrait:
    """Raises `SessionNotFound`."""
    store, key = access.store, key_of(access.runtime.tenant, session_id)
    root = await listing.root_of(store, key)
    info = await listing.describe_one(store, Host(), root)
    runs: dict[str, RunSummary] = {}
    for stored in await store.runs(root):
        if stored.request.session == key or stored.request.parent_id in runs:
            runs[stored.request.id] = _summary(stored)
    return Portrait(
        id=session_id,
        root=info,
        messages=[masked_message(message) for message in await store.history(key)],
        remarks=await read_remarks(store, key),
        unread_signals=await _unread_signals(store, root) if key == root else [],
        runs=[run for run in runs.values() if run.session_id == session_id],
        children=[run for run in runs.values() if run.session_id != session_id],
        approvals=await _approvals(access, set(runs)),
        doubts=await _doubts(access, set(runs)),
    )


async def _unread_signals(store: Store, root: SessionKey) -> list[str]:
    sent = (letter.event for letter in (await store.inbox(root)).letters)
    return [signal_line(each.signal) for each in sent if isinstance(each, DeliverSignal)]


def _summary(stored: StoredRun) -> RunSummary:
    run, result = stored.request, stored.result
    return RunSummary(
        id=run.id,
        session_id=run.session.id,
        parent_id=run.parent_id,
        path=run.path,
        key=run.key,
        created_at=datetime.fromtimestamp(run.created_ms / 1000, UTC),
        termination=result.termination if result else None,
        error=result.failure.message if result and result.failure else None,
        usage=result.usage if result else None,
    )


async def _approvals(access: Access, run_ids: set[str]) -> list[ApprovalRequest]:
    shown = []
    for request in await access.runtime.approvals.pending():
        if request.run_id in run_ids and (stored := await access.store.approval(request.id)):
            shown.append(masked_request(stored))
    return shown


async def _doubts(access: Access, run_ids: set[str]) -> list[DoubtfulCall]:
    shown = []
    for call in await access.runtime.doubts.pending():
        if call.run_id in run_ids:
            for stored in await access.store.doubts(call.tenant, id=call.id):
                shown.append(evolve(call, arguments={}) if stored.doubt.call.secret else call)
    return shown


def _fields_of(message: Message) -> dict[str, Any]:
    names = "role", "text", "call_id", "tool", "result", "code", "incomplete", "secret"
    return {
        **{name: getattr(message, name) for name in names},
        "calls": [_fields_of_call(call) for call in message.calls],
        "image_count": len(message.images),
    }


def _fields_of_call(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "name": call.name, "arguments": call.arguments, "secret": call.secret}
