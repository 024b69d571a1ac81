"""A call's result as JSON, which is the same over HTTP and over MCP."""

from typing import Any

import msgspec

from greenroom.effects._admission.results import CallResult
from greenroom.effects._outputs.output import ToolOutput


def reply_of(result: CallResult) -> dict[str, Any]:
    """Its texts have all been redacted. A result's ledger and attachments are for the host."""
    reply: dict[str, Any] = {
        "ok": result.ok,
        "dry_run": result.dry_run,
        "replayed": result.replayed,
    }
    if (error := result.error) is not None:
        reply["error"] = {
            "code": error.code,
            "stage": error.stage,
            "message": result.text,
            "issues": error.issues,
        }
    elif not result.dry_run:
        reply["output"] = _output_of(result)
    reply["evidence"] = result.evidence
    return reply


def _output_of(result: CallResult) -> Any:
    if isinstance(result.output, str) and result.replayed:
        return result.output  # It is the stored value, whose text may be the JSON of a date, say.
    if isinstance(result.output, str | ToolOutput):
        return result.text
    try:
        return msgspec.json.decode(result.text, type=msgspec.Raw)
    except msgspec.DecodeError:
        return result.text  # It was cut to size, or is what a person settled the call with.
