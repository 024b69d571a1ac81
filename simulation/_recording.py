"""A real model's replies, paid for once and simulated on offline."""

import hashlib
import math
import os
from codecs import BOM_UTF8
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from pathlib import Path
from typing import TypeAlias

import msgspec
import trio
from attrs import evolve, frozen

from greenroom.effects._host import Host
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.effects._models.remote import RemoteModel
from greenroom.effects._models.retries import pause_after, timeout_of
from greenroom.effects._models.settings import ModelSettings
from greenroom.kernel import Message, Reply
from greenroom.kernel._codec import decode, encode
from greenroom.simulation._errors import SimulationError

_FORMAT = 1
_LINE_START = b'{"format":%d,"session":"' % _FORMAT
_LONGEST_LINE_BYTES = 2**27
_RECORD = "Recording(path, record=True) or --recording PATH --record"

Key: TypeAlias = tuple[str, str, int]


@frozen(kw_only=True)
class _Line:
    format: int
    session: str
    request: str
    occurrence: int
    reply: Reply


class Recording:
    """A JSON Lines file of replies, keyed by session, by a hash of the request, and by occurrence.

    With `record=True`, a request that is not in the file goes to the real model, and its reply is
    written before it is used. Otherwise nothing is sent, and such a request is an error.
    No key, URL parameter or prompt is stored.
    """

    def __init__(self, path: str | os.PathLike[str], *, record: bool = False) -> None:
        self.path = Path(path).absolute()
        self.record = record
        self._replies: dict[Key, Reply] = {}
        self._bytes_read = 0
        if record and not self.path.exists():
            self._append(b"")  # A path that cannot be written must fail before a reply is paid for.
        if not self.path.is_file():
            raise SimulationError(
                f"There is no recording at {self.path}. Check the path, or make it with {_RECORD}."
            )
        self._read_new_lines()

    def _find(self, key: Key) -> Reply | None:
        if key not in self._replies:
            self._read_new_lines()  # Another process may be recording too.
        return self._replies.get(key)

    def _add(self, key: Key, reply: Reply) -> Reply:
        """Store a reply, and give the one that counts: the first in the file."""
        session, request, occurrence = key
        line = _Line(
            format=_FORMAT, session=session, request=request, occurrence=occurrence, reply=reply
        )
        self._append(encode(line) + b"\n")
        return self._find(key) or reply

    def _append(self, data: bytes) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a+b", buffering=0) as file:
                file.seek(max(0, file.tell() - 1))
                torn = file.read(1) not in (b"", b"\n")
                file.write(b"\n" * torn + data)
                os.fsync(file.fileno())
        except OSError as error:
            raise SimulationError(f"Cannot write the recording {self.path}: {error}") from None

    def _read_new_lines(self) -> None:
        try:
            with self.path.open("rb") as file:
                file.seek(self._bytes_read)
                while text := file.readline(_LONGEST_LINE_BYTES):
                    if line := self._parse(text.removeprefix(BOM_UTF8).strip()):
                        key = (line.session, line.request, line.occurrence)
                        self._replies.setdefault(key, line.reply)
                    if not text.endswith(b"\n"):
                        self._check_length(text)
                        break  # It may still be growing, so it is read again next time.
                    self._bytes_read += len(text)
        except OSError as error:
            raise SimulationError(f"Cannot read the recording {self.path}: {error}") from None

    def _check_length(self, text: bytes) -> None:
        if len(text) == _LONGEST_LINE_BYTES:
            raise SimulationError(f"{self.path} has a line of over {len(text):,} bytes.")

    def _parse(self, text: bytes) -> _Line | None:
        """None for a blank line, or for one that a dying process left unfinished."""
        try:
            fields = msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
            # Any other flaw is a slip in an edit, and skipping it would lose a reply unnoticed.
            if "truncated" in str(error) and _LINE_START.startswith(text[: len(_LINE_START)]):
                return None
            fields = None
        try:
            if isinstance(fields, dict) and fields.get("format") == _FORMAT:
                return decode(text, _Line)
        except ValueError:
            pass
        raise SimulationError(
            f"{self.path} has a line that is not a recorded reply in format {_FORMAT}, as UTF-8: "
            f"{text[:60]!r}. Check the path, mend the line, or upgrade if a newer Greenroom "
            "wrote it."
        )


class Playback:
    """One run's way through a recording."""

    def __init__(self, recording: Recording | None) -> None:
        self._recording = recording
        self._seen: Counter[tuple[str, str]] = Counter()

    def recording_for(self, model: Model, request: ModelRequest) -> Recording:
        """Raises `SimulationError` if there is none."""
        if self._recording is None:
            raise SimulationError(
                f"Agent {request.agent!r} uses the network model {model.name}, which no seed "
                f"controls. Swap it with models={{{request.agent!r}: ScriptedModel([...])}}, or "
                f"record it once with recording={_RECORD}."
            )
        return self._recording

    def reply(self, session: str, model: Model, request: ModelRequest) -> Reply:
        """The reply of a network model. Raises `SimulationError`."""
        recording = self.recording_for(model, request)
        digest = digest_of(model, request)
        self._seen[session, digest] += 1
        occurrence = self._seen[session, digest]
        if reply := recording._find((session, digest, occurrence)):
            return reply
        if recording.record:
            return recording._add((session, digest, occurrence), _ask_for_real(model, request))
        # A fault has made the session ask again what it asked only once when it was recorded.
        for earlier in range(occurrence - 1, 0, -1):
            if reply := recording._find((session, digest, earlier)):
                return reply
        cause = "A fault or a change to the agent makes new requests"
        if digest in replies_by_request(recording):
            cause = "Another session made it. Give sessions that start side by side an id= each"
        raise SimulationError(
            f"{recording.path} has no reply of {model.name} to session {session!r} for its request "
            f"that ends with {request.messages[-1].text[:80]!r}. {cause}. "
            f"To add what is missing, run once with {_RECORD}."
        )


def replies_by_request(recording: Recording) -> dict[str, Reply]:
    """The first reply under each `digest_of` a request, whichever session made it."""
    return {digest: reply for (_, digest, _), reply in reversed(recording._replies.items())}


def digest_of(model: Model, request: ModelRequest) -> str:
    """A hash of all that bears on the reply."""
    messages = [_identity(message) for message in request.messages]
    tools = [(tool.name, tool.description, tool.schema_json) for tool in request.tools]
    content = msgspec.json.encode((model.name, request.instructions, tools, messages))
    if isinstance(model, RemoteModel):
        settings = evolve(model.settings, extra_headers={})  # A new key is not a new request.
        if settings != ModelSettings():
            content += msgspec.json.encode(settings, order="sorted")
    return hashlib.sha256(content).hexdigest()


def _identity(message: Message) -> tuple[object, ...]:
    calls = [(call.name, call.arguments_json) for call in message.calls]
    return (message.role, message.text, calls, *message.images)


def _ask_for_real(model: Model, request: ModelRequest) -> Reply:
    """In a thread with a real clock, while the simulation stands still and so cannot tell."""
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(trio.run, _with_retries, model, request).result()
        except ModelError as error:
            raise SimulationError(f"{model.name} could not be recorded: {error}") from None


async def _with_retries(model: Model, request: ModelRequest) -> Reply:
    """No session waits here, so there is no queue, budget or watcher to serve."""
    host, attempt = Host(), 0
    async with aclosing(host.loops), aclosing(Connections()) as connections:
        while True:
            try:
                return await _ask_in_time(host, model, request, connections)
            except ModelError as error:
                if attempt >= model.retries or (pause := pause_after(error, attempt)) is None:
                    raise
            await trio.sleep(pause)
            attempt += 1


async def _ask_in_time(
    host: Host, model: Model, request: ModelRequest, connections: Connections
) -> Reply:
    with trio.move_on_after(math.inf if model.timeout is None else model.timeout):
        return await host.ask_model(model, request, lambda text: None, connections)
    raise timeout_of(model)
