"""What an approver is asked, and what an approver answers."""

import json
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from typing import Any, Self, TypeAlias

from attrs import field, frozen

from greenroom.actors._inputs import (
    checked_text,
    json_object,
    optional_label,
)
from greenroom.effects._options import checked_count, checked_switch
from greenroom.effects._outputs.outlet import REDACTED
from greenroom.effects._stores.records import OpenApproval
from greenroom.kernel import ApprovalResult, RequestApproval, Risk
from greenroom.kernel._values.messages import parse_object


@frozen(kw_only=True)
class EffectSummary:
    """The effect that a tool asked for, as the harness judged it."""

    kind: str
    description: str
    risk: Risk
    sandbox: str
    network: str


@frozen(kw_only=True)
class ApprovalRequest:
    """A tool call that waits for a person.

    `path` names the agents from the root down to the one that asks. `session_id` and `run_id`
    are that agent's, and `root_session_id` is the conversation that it works for.

    If the question is about an `effect` that the tool returned, `arguments` are its payload.
    `reason` says why a policy asks, and `level` is the least that an approver must have.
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
    reason: str = ""
    level: int = 0
    effect: EffectSummary | None = None
    dry_run: bool = False


def request_of(approval: OpenApproval) -> ApprovalRequest:
    """A fresh view, so that changing it changes nothing that will run."""
    run, request = approval.run, approval.request
    effect = request.question.effect
    return ApprovalRequest(
        id=approval.id,
        tool=request.call.name,
        arguments=shown_arguments(request),
        path=path_to(request, run.path),
        session_id=run.session.id,
        root_session_id=run.root.id,
        run_id=run.id,
        tenant=run.session.tenant,
        metadata=json.loads(run.metadata_json),
        requested_at=_moment(request.requested_at_ms),
        expires_at=None if request.expires_at_ms is None else _moment(request.expires_at_ms),
        reason=request.question.reason,
        level=request.question.level,
        effect=None
        if effect is None
        else EffectSummary(
            kind=effect.kind,
            description=effect.description,
            risk=effect.risk,
            sandbox=effect.sandbox,
            network=effect.network,
        ),
        dry_run=run.dry_run,
    )


def path_to(request: RequestApproval, path: tuple[str, ...]) -> tuple[str, ...]:
    """The `path` of its run, and after that any other agent that the run was handed to."""
    return path if request.speaker in ("", path[-1]) else (*path, request.speaker)


def shown_arguments(request: RequestApproval) -> dict[str, Any]:
    """All of what will run, without the host's secrets."""
    return parse_object(request.question.redacted_json or _real_json(request)) or {}


def _real_json(request: RequestApproval) -> str:
    effect = request.question.effect
    return effect.payload_json if effect else request.call.arguments_json


def _with_secrets_restored(edit_json: str, request: RequestApproval) -> str:
    """An argument that the approver left as it was shown keeps its real value."""
    edit, shown, real = (
        json.loads(edit_json),
        shown_arguments(request),
        json.loads(_real_json(request)),
    )
    for name, value in edit.items():
        if name in real and value == shown.get(name):
            edit[name] = real[name]
        elif REDACTED in json.dumps(value):
            raise ValueError(
                f"{name!r} would run with {REDACTED} in it. Leave it, or write it out."
            )
    return json_object("arguments", edit)


def _moment(epoch_ms: int) -> datetime:
    return datetime.fromtimestamp(epoch_ms / 1000, UTC)


@frozen(kw_only=True)
class Decision:
    """What an `approve=` callback returns when True or False says too little.

    Make one with `approve` or `deny`.
    """

    # attrs would drop the underscores, and so offer a way round the checks.
    _approved: bool = field(alias="_approved")
    _arguments_json: str | None = field(default=None, alias="_arguments_json")
    _by: str | None = field(default=None, alias="_by")
    _reason: str | None = field(default=None, alias="_reason")
    _level: int = field(default=0, alias="_level")
    _standing: bool = field(default=False, alias="_standing")

    @classmethod
    def approve(
        cls,
        *,
        arguments: Mapping[str, Any] | None = None,
        by: str | None = None,
        level: int = 0,
        standing: bool = False,
    ) -> Self:
        """Let the call run. `arguments` replace those shown, and are validated again.

        `level` is the approver's. A `standing` approval covers the later calls of this tool in this
        session, up to that level and up to the risk of this effect.
        """
        checked_count("level", level, least=0, most=2**31 - 1)
        checked_switch("standing", standing)
        edit = None if arguments is None else json_object("arguments", arguments)
        by = optional_label("by", by)
        return cls(_approved=True, _arguments_json=edit, _by=by, _level=level, _standing=standing)

    @classmethod
    def deny(cls, *, reason: str | None = None, by: str | None = None) -> Self:
        """Refuse the call. The model reads `reason`."""
        reason = None if reason is None else checked_text("reason", reason)
        return cls(_approved=False, _reason=reason, _by=optional_label("by", by))

    def _check_level(self, approval: OpenApproval) -> None:
        needed = approval.request.question.level
        if self._approved and self._level < needed:
            raise ValueError(f"This request needs level={needed} or more. It is still pending.")

    def _answer(self, approval: OpenApproval) -> ApprovalResult:
        edit = self._arguments_json
        if edit is not None and approval.request.question.redacted_json is not None:
            edit = _with_secrets_restored(edit, approval.request)
        if edit is not None and json.loads(edit) == json.loads(_real_json(approval.request)):
            edit = None
        return ApprovalResult(
            effect_id=approval.request.id,
            approved=self._approved,
            arguments_json=edit,
            by=self._by,
            reason=self._reason,
            level=self._level,
            # Nobody who approves a rehearsal means to approve the real thing.
            standing=self._standing and not approval.run.dry_run,
        )


Approver: TypeAlias = Callable[[ApprovalRequest], Awaitable[bool | Decision] | bool | Decision]
