"""The output stage: check what the tool gave, and make of it what a model may read."""

import msgspec
from attrs import evolve

from greenroom.effects._admission.passage import Passage
from greenroom.effects._admission.results import CallResult
from greenroom.effects._failures import contain
from greenroom.effects._outputs.outlet import MAX_DISPLAY_BYTES, Outlet
from greenroom.effects._outputs.output import ToolOutput, output_of
from greenroom.effects._tools.errors import disclose
from greenroom.effects._tools.faults import Mismatch, mismatch
from greenroom.effects._tools.writing import write_json, write_result
from greenroom.kernel import Attachments, Image

MAX_METADATA_BYTES = MAX_DISPLAY_BYTES

_NO_ATTACHMENTS = Attachments()


def output(passage: Passage) -> CallResult:
    """The result of a call that has run."""
    tool, value, outlet = passage.tool, passage.value, passage.site.rules.outlet.for_results
    try:
        if isinstance(value, (ToolOutput, Image)):
            return _rich_result(passage, value)
        # Written first, since writing has the bounds that catch a value that contains itself.
        text = outlet.text(value if isinstance(value, str) else write_result(value, outlet))
        tool.signature.result.check(value)
    except Mismatch as error:
        problem = str(error)
    except BaseException as error:
        problem = disclose(contain(error), f"Encoding the result of {tool.name}")
    else:
        passage.note("passed")
        return passage.result(text=text, output=value)
    text = f"{tool.name} did run, but what it returned is invalid.\n{problem}"
    return passage.failure("output_invalid", text, issues=tuple(problem.splitlines()))


def _rich_result(passage: Passage, value: ToolOutput | Image) -> CallResult:
    leaving = emitted(output_of(value), passage.site.rules.outlet)
    attachments = attachments_of(leaving)
    passage.note("passed")
    return passage.result(
        text=leaving.text, output=leaving, images=leaving.images, attachments=attachments
    )


def emitted(given: ToolOutput, outlet: Outlet) -> ToolOutput:
    """`given`, redacted and cut. Raises Mismatch if its metadata is not JSON or is too large."""
    metadata_json = write_json(given.metadata, Outlet(text_bytes=MAX_METADATA_BYTES))
    if len(metadata_json) > MAX_METADATA_BYTES:
        raise mismatch(f"Its metadata is over the limit of {MAX_METADATA_BYTES} bytes")
    return outlet.for_results.output(evolve(given, metadata=msgspec.json.decode(metadata_json)))


def attachments_of(leaving: ToolOutput) -> Attachments | None:
    """The host's part of an output that has been emitted, if it has one."""
    attachments = Attachments(
        display=leaving.display,
        artifacts=leaving.artifacts,
        protected=leaving.protected,
        metadata_json=msgspec.json.encode(leaving.metadata).decode(),
    )
    return None if attachments == _NO_ATTACHMENTS else attachments
