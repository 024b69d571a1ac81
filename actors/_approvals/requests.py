"""What an approver is asked, and what an approver answers."""

import json
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from typing import Any, Self, TypeAlias

from attrs import frozen

from greenroom.actors._inputs import checked_label, checked_text, json_object
from greenroom.effects._stores.records import OpenApproval
from greenroom.kernel import ApprovalResult


@frozen(kw_only=True)
class ApprovalRequest:
    """A tool call that waits for a person.

    `path` names the agents from the root down to the one that asks. `session_id` and `run_id`
    are that agent's, and `root_session_id` is the conversation that it works for.
    """

    id: str
    tool: str
    arguments: dict[str, Any]
    path: tuple[str, ...]
    session_id: str
    root_session_id: str
    run_id: str
    tenant: str | None
    metadata: dict[str, Any]
    requested_at: datetime
    expires_at: datetime | None


def request_of(approval: OpenApproval) -> ApprovalRequest:
    """A fresh view, so that changing it changes nothing that will run."""
    run, request = approval.run, approval.request
    return ApprovalRequest(
        id=approval.id,
        tool=request.call.name,
        arguments=request.call.arguments,
        path=run.path,
        session_id=run.session.id,
        root_session_id=run.root.id,
        run_id=run.id,
        tenant=run.session.tenant,
        metadata=json.loads(run.metadata_json),
        requested_at=_moment(request.requested_at_ms),
        expires_at=None if request.expires_at_ms is None else _moment(request.expires_at_ms),
    )


def _moment(epoch_ms: int) -> datetime:
    return datetime.fromtimestamp(epoch_ms / 1000, UTC)


@frozen(kw_only=True)
class Decision:
    """What an `approve=` callback returns when True or False says too little."""

    _approved: bool
    _arguments_json: str | None = None
    _by: str | None = None
    _reason: str | None = None

    @classmethod
    def approve(cls, *, arguments: Mapping[str, Any] | None = None, by: str | None = None) -> Self:
        """Let the call run. `arguments` replace the model's, and are validated again."""
        edit = None if arguments is None else json_object("arguments", arguments)
        return cls(approved=True, arguments_json=edit, by=checked_label("by", by))

    @classmethod
    def deny(cls, *, reason: str | None = None, by: str | None = None) -> Self:
        """Refuse the call. The model reads `reason`."""
        reason = None if reason is None else checked_text("reason", reason)
        return cls(approved=False, reason=reason, by=checked_label("by", by))

    def _answer(self, effect_id: str) -> ApprovalResult:
        return ApprovalResult(
            effect_id=effect_id,
            approved=self._approved,
            arguments_json=self._arguments_json,
            by=self._by,
            reason=self._reason,
        )


Approver: TypeAlias = Callable[[ApprovalRequest], Awaitable[bool | Decision] | bool | Decision]
