"""A run as a completion, whole or in chunks."""

from typing import Literal

import msgspec

from greenroom._http.errors import NO_RETRY, HttpError
from greenroom._server.chat import shapes
from greenroom._server.showing import shown_output
from greenroom._server.streams import EventWriter
from greenroom.actors._runs.events import Event, Replied, RunEnded, TextDelta, TextReset
from greenroom.actors._runs.outcome import Outcome
from greenroom.kernel import Termination


def completion_of(outcome: Outcome, *, model: str, created: int) -> shapes.ChatCompletion:
    """Raises `HttpError` for a run that failed or was cancelled."""
    choice = shapes.ChatChoice(shapes.ChatAnswer(_content_of(outcome)), _finish_reason(outcome))
    return shapes.ChatCompletion(outcome.run_id, created, model, [choice], _usage_of(outcome))


class Chunks:
    """Text cannot be taken back, so each reply, and each new try at one, begins a paragraph.

    Unless it is `live`, only the final answer is sent, since a program will parse it.
    """

    def __init__(self, empty: shapes.ChatChunk, *, live: bool, with_usage: bool) -> None:
        self._empty = empty
        self._live = live
        self._with_usage = with_usage
        self._has_begun = False
        self._has_text = False
        self._shown = 0
        """How much of the present reply has been sent."""

    async def show(self, writer: EventWriter, event: Event) -> None:
        """Write the chunks for an event. Raises `HttpError` as `completion_of` does."""
        if not self._has_begun:
            self._has_begun = True
            await self._write(writer, shapes.ChunkChoice({"role": "assistant", "content": ""}))
        match event:
            case TextDelta(text=text) if self._live:
                await self._say(writer, text)
            case Replied(reply=reply) if self._live:
                # One that was stored before this watcher came has no deltas.
                await self._say(writer, reply[self._shown :])
                self._shown = 0
            case TextReset():
                self._shown = 0
            case RunEnded(outcome=outcome):
                await self._end(writer, outcome)

    async def _say(self, writer: EventWriter, text: str) -> None:
        if text:
            gap = "\n\n" if self._has_text and not self._shown else ""
            self._has_text = True
            self._shown += len(text)
            await self._write(writer, shapes.ChunkChoice({"content": gap + text}))

    async def _end(self, writer: EventWriter, outcome: Outcome) -> None:
        finish_reason = _finish_reason(outcome)
        if not self._live:
            await self._say(writer, _content_of(outcome))
        await self._write(writer, shapes.ChunkChoice({}, finish_reason))
        if self._with_usage:
            await self._write(writer, usage=_usage_of(outcome))
        await writer.data("[DONE]")

    async def _write(
        self,
        writer: EventWriter,
        *choices: shapes.ChunkChoice,
        usage: shapes.ChatUsage | None = None,
    ) -> None:
        chunk = msgspec.structs.replace(self._empty, choices=list(choices), usage=usage)
        await writer.data(msgspec.json.encode(chunk).decode())


def _content_of(outcome: Outcome) -> str:
    """An output of another type is plain JSON, even if the model put it in a code fence."""
    output = shown_output(outcome)
    if output is None:
        return outcome.text
    return output if isinstance(output, str) else msgspec.json.encode(output).decode()


def _finish_reason(outcome: Outcome) -> Literal["stop", "length"]:
    if outcome.error is not None:
        message = f"Run {outcome.run_id} failed: {outcome.error}"
        raise HttpError(502, "run_failed", message, headers=NO_RETRY)
    if outcome.cancel_reason is not None:
        message = f"Run {outcome.run_id} was cancelled ({outcome.cancel_reason})."
        raise HttpError(409, "run_cancelled", message, headers=NO_RETRY)
    is_whole = outcome.termination is Termination.COMPLETED and not outcome.incomplete
    return "stop" if is_whole else "length"


def _usage_of(outcome: Outcome) -> shapes.ChatUsage:
    usage = outcome.usage
    return shapes.ChatUsage(usage.input_tokens, usage.output_tokens, usage.tokens)
