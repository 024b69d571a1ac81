"""Checks that an adapter puts calls to the pipeline as they were, and reports what it said."""

from collections.abc import Awaitable, Mapping
from typing import Any, Protocol

import msgspec
from attrs import frozen

from greenroom._serving.replies import reply_of
from greenroom.effects._admission.results import CallResult
from greenroom.effects._tools.contract import Tool, tool

_CAPABILITY = "conformance.echo"
_TEXT = 'Zoë said "hello"'
_SECRET = "for the host alone"


class Adapter(Protocol):
    """Serves `tool` on the host's terms, makes one call as a client, and gives the reply."""

    def __call__(
        self,
        tool: Tool,
        arguments: dict[str, Any],
        /,
        *,
        capabilities: list[str],
        approved: bool | None,
        dry_run: bool,
    ) -> Awaitable[CallResult | Mapping[str, Any]]:
        """The reply is a `CallResult`, or decoded JSON in the form of a reply over HTTP."""


@frozen
class _Check:
    """One call, the `code` that it must end with, and how often the tool `runs` for it."""

    name: str
    code: str | None = None
    runs: int = 0
    text: object = _TEXT
    capabilities: tuple[str, ...] = (_CAPABILITY,)
    approved: bool | None = True
    dry_run: bool = False


_CHECKS = (
    _Check("capability denial", "capability_denied", capabilities=()),
    _Check("approval missing", "approval_required", approved=None),
    _Check("approval denial", "approval_denied", approved=False),
    _Check("approval admission", runs=1),
    _Check("dry run", dry_run=True),
    _Check("invalid input", "input_invalid", text=5),
    _Check("failure", "execution_failed", runs=1, text=""),
)


async def check_adapter(adapter: Adapter) -> None:
    """Make seven calls to a tool of its own through `adapter`. Raises AssertionError for faults.

    `await adapter(tool, arguments, capabilities=, approved=, dry_run=)` must serve the tool in this
    process, with those capabilities and that approval as the host's grant, and call it as a client
    would. It returns a `CallResult`, or the decoded JSON of a reply. `invoke` is such an adapter.
    """
    faults = [
        f"{check.name}: {fault}" for check in _CHECKS for fault in await _faults(adapter, check)
    ]
    if faults:
        raise AssertionError("\n".join(["The adapter does not conform.", *faults]))


async def _faults(adapter: Adapter, check: _Check) -> list[str]:
    heard: list[str] = []

    @tool(capability=_CAPABILITY, approval="required")
    async def echo(text: str) -> dict[str, str]:
        """Give the text back."""
        heard.append(text)
        if not text:
            raise RuntimeError(_SECRET)
        return {"echo": text}

    try:
        answer = await adapter(
            echo,
            {"text": check.text},
            capabilities=list(check.capabilities),
            approved=check.approved,
            dry_run=check.dry_run,
        )
    except Exception as error:
        return [f"it raised {error!r}, where every failure is a reply"]
    if isinstance(answer, CallResult):
        answer = msgspec.json.decode(msgspec.json.encode(reply_of(answer)))
    if not isinstance(answer, Mapping):
        return [f"it gave a {type(answer).__name__}, not a CallResult or a reply's JSON object"]

    succeeds = check.code is None
    findings = {
        "the number of runs": (len(heard), check.runs),
        "ok": (answer.get("ok"), succeeds),
        "the error's code": (_field(answer.get("error"), "code"), check.code),
        "dry_run": (answer.get("dry_run", False), check.dry_run),
        "the output": (answer.get("output"), {"echo": _TEXT} if succeeds and check.runs else None),
        "evidence of a dry run": ("dry-run" in _outcomes(answer.get("evidence")), check.dry_run),
        "an exception's text in the reply": (_SECRET in repr(answer), False),
    }
    return [
        f"{what} is {found!r}, and should be {expected!r}"
        for what, (found, expected) in findings.items()
        if found != expected
    ]


def _outcomes(evidence: object) -> list[object]:
    return [_field(item, "outcome") for item in evidence] if isinstance(evidence, list) else []


def _field(value: object, name: str) -> object:
    return value.get(name) if isinstance(value, Mapping) else None
