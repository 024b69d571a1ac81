"""Puts a request for approval to the person at the terminal."""

import json
from contextlib import suppress
from typing import Any

import trio

from greenroom import ApprovalClosed, ApprovalRequest, Run, Runtime
from greenroom._cli.chat.terminal import Terminal
from greenroom.events import ApprovalDecided, ApprovalRequested

_QUESTION = "Approve? [y]es / [a]lways / [n]o [REASON] / [e]dit [JSON]: "
_APPROVER = "terminal"


async def ask_approval(
    runtime: Runtime, terminal: Terminal, run: Run, event: ApprovalRequested
) -> None:
    """Ask, and store the decision. The question is taken back if the request closes first."""
    pending = await runtime.approvals.pending()
    request = next((each for each in pending if each.id == event.request_id), None)
    if request is None:
        return

    async def withdraw_when_closed(question: trio.CancelScope) -> None:
        async for later in run.events(after=event.id):
            if isinstance(later, ApprovalDecided) and later.request_id == request.id:
                break
        question.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(withdraw_when_closed, nursery.cancel_scope)
        with suppress(ApprovalClosed):
            await _Question(runtime, terminal, request).settle()
        nursery.cancel_scope.cancel()


def _grounds(request: ApprovalRequest) -> list[str]:
    if (effect := request.effect) is None:
        return []
    reach = f"{effect.risk} risk, sandbox {effect.sandbox}, network {effect.network}"
    return [f"Effect: {effect.description} ({reach})", f"Reason: {request.reason}"]


class _Question:
    def __init__(self, runtime: Runtime, terminal: Terminal, request: ApprovalRequest) -> None:
        self._approvals = runtime.approvals
        self._terminal = terminal
        self._request = request

    async def settle(self) -> None:
        terminal, request = self._terminal, self._request
        terminal.keyboard.discard_typed_ahead()
        await terminal.note(
            *_grounds(request),
            f"{' > '.join(request.path)} asks to call {request.tool} with",
            *json.dumps(request.arguments, ensure_ascii=False, indent=2).split("\n"),
        )
        while True:
            try:
                return await self._act_on(await terminal.ask(_QUESTION))
            except ValueError as mistake:
                await terminal.note(str(mistake))
            # The rest of a pipe was written without sight of the mistake, so it cannot mend it.
            if not terminal.keyboard.interactive:
                return await self._deny("the approver's answer was not understood")

    async def _act_on(self, answer: str | None) -> None:
        """Raises ValueError for an answer that decides nothing."""
        word, _, rest = (answer or "").partition(" ")
        match word.lower().rstrip(",:"), rest.strip():
            case _ if not answer:
                await self._deny("the approver gave no answer")
            case "y" | "yes", "":
                await self._approve()
            case "a" | "always", "":
                await self._approve(standing=True)
            case "n" | "no", reason:
                await self._deny(reason or None)
            case "e" | "edit", edit:
                await self._edit(edit or await self._terminal.ask("All the arguments, as JSON: "))
            case _:
                raise ValueError("Answer y, a, n or e. A reason can follow n, and arguments e.")

    async def _edit(self, text: str | None) -> None:
        if not text:
            return await self._deny("the approver gave no answer")
        try:
            arguments = json.loads(text)
        except (ValueError, RecursionError):
            arguments = None
        if not isinstance(arguments, dict):
            example = json.dumps(self._request.arguments, ensure_ascii=False)
            raise ValueError(f"Give one JSON object on one line, as in: e {example}")
        return await self._approve(arguments=arguments)

    async def _approve(
        self, *, arguments: dict[str, Any] | None = None, standing: bool = False
    ) -> None:
        # Whoever is at the terminal runs the program, and so has every level.
        request = self._request
        await self._approvals.approve(
            request.id, arguments=arguments, by=_APPROVER, level=request.level, standing=standing
        )

    async def _deny(self, reason: str | None) -> None:
        await self._approvals.deny(self._request.id, reason=reason, by=_APPROVER)
