"""The one way out for a tool's text: it is redacted, and then cut to size."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from attrs import evolve, field, frozen

from greenroom.effects._outputs.output import ToolOutput
from greenroom.kernel import Artifact, Display
from greenroom.kernel._values.messages import clean_text

MAX_TEXT_BYTES = 64 * 1024
MAX_RESULT_BYTES = 8 * 1024 * 1024
"""For a result, of which the kernel shows a model as much at a time as suits its window."""
MAX_DISPLAY_BYTES = 256 * 1024
MAX_NOTE_BYTES = 16 * 1024
"""For each string in metadata or in an artifact."""

REDACTED = "[REDACTED]"

_MODEL_MARKER = "\n[output truncated]"
_MARKER = "\n[truncated]"
# Less of a secret than this tells nobody anything, and is common in innocent text.
_SHORTEST_FRAGMENT = 4
_SMALLEST_SHARE = 64


def _spellings(secrets: Iterable[str]) -> tuple[str, ...]:
    """Each secret as it is and as JSON and `repr` write it, longest first: one may hold another."""
    spellings = {
        spelling
        for secret in secrets
        for spelling in (secret, json.dumps(secret)[1:-1], _as_json(secret), repr(secret)[1:-1])
    }
    return tuple(sorted(spellings, key=lambda spelling: (-len(spelling), spelling)))


def _as_json(secret: str) -> str:
    return json.dumps(secret, ensure_ascii=False)[1:-1]


@frozen(kw_only=True)
class Outlet:
    """Knows the host's `secrets`, and the bytes of UTF-8 that a model and a display may get."""

    secrets: tuple[str, ...] = field(default=(), converter=_spellings, repr=False)
    text_bytes: int = MAX_TEXT_BYTES
    display_bytes: int = MAX_DISPLAY_BYTES
    result_bytes: int = MAX_RESULT_BYTES

    @cached_property
    def for_results(self) -> "Outlet":
        """The same outlet, with the room that a result has."""
        return evolve(self, text_bytes=self.result_bytes)

    def redact(self, text: str) -> str:
        """`text` without any secret."""
        for secret in self.secrets:
            text = text.replace(secret, REDACTED)
        return text

    def redact_json(self, value: Any) -> Any:
        """Decoded JSON without any secret in its strings or keys."""
        if isinstance(value, str):
            return self.redact(value)
        if isinstance(value, Mapping):
            return {self.redact(key): self.redact_json(item) for key, item in value.items()}
        return [self.redact_json(item) for item in value] if isinstance(value, list) else value

    def mend_cut(self, text: str) -> str:
        """Text that was cut from something longer, without the part of a secret at either end."""
        text = self.redact(text)
        for secret in self.secrets:
            lengths = range(len(secret) - 1, _SHORTEST_FRAGMENT - 1, -1)
            if found := next((n for n in lengths if text.endswith(secret[:n])), 0):
                text = text[:-found] + REDACTED
            if found := next((n for n in lengths if text.startswith(secret[-n:])), 0):
                text = REDACTED + text[found:]
        return text

    def text(self, text: str) -> str:
        """`text` as a model may read it."""
        return _cut(self.redact(text), self.text_bytes, _MODEL_MARKER)

    def shares(self, texts: Sequence[str]) -> list[str] | None:
        """`texts`, cut so that a long one crowds out no other line. None if all fit as they are."""
        shares = [self.text(text) for text in texts]
        sizes = [len(share.encode()) for share in shares]
        room = self.text_bytes - (len(texts) - 1)
        if sum(sizes) <= room:
            return None
        for done, position in enumerate(sorted(range(len(texts)), key=sizes.__getitem__)):
            size = max(_SMALLEST_SHARE, room // (len(texts) - done))
            shares[position] = _cut(shares[position], size, _MODEL_MARKER)
            room -= min(size, sizes[position])
        return shares

    def output(self, output: ToolOutput) -> ToolOutput:
        """`output` as it may leave. Its metadata, which must be plain JSON, notes any change."""
        tally = _Tally(self)
        display = output.display
        if display is not None:
            display = Display(
                tally.emit(display.content, self.display_bytes), tally.note(display.format)
            )
        emitted = evolve(
            output,
            text=tally.emit(output.text, self.text_bytes, _MODEL_MARKER),
            display=display,
            artifacts=[tally.artifact(artifact) for artifact in output.artifacts],
            metadata=tally.json(output.metadata),
        )
        return evolve(emitted, metadata={**emitted.metadata, **tally.changes})


class _Tally:
    """Lets the texts of one output out, and notes what it did to them."""

    def __init__(self, outlet: Outlet) -> None:
        self.changes: dict[str, Any] = {}
        self._outlet = outlet

    def emit(self, text: str, max_bytes: int, marker: str = _MARKER) -> str:
        redacted = self._outlet.redact(text)
        if redacted != text:
            added = redacted.count(REDACTED) - text.count(REDACTED)
            self.changes["redactions_applied"] = self.changes.get("redactions_applied", 0) + added
        emitted = _cut(redacted, max_bytes, marker)
        if emitted.endswith(marker) and emitted != redacted:
            self.changes["truncated"] = True
        return emitted

    def note(self, text: str) -> str:
        return self.emit(text, MAX_NOTE_BYTES)

    def artifact(self, artifact: Artifact) -> Artifact:
        others = (artifact.label, artifact.mime_type, artifact.uri)
        return Artifact(self.note(artifact.id), *(text and self.note(text) for text in others))

    def json(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {self.note(key): self.json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item) for item in value]
        return self.note(value) if isinstance(value, str) else value


def _cut(text: str, max_bytes: int, marker: str) -> str:
    """`text`, cleaned and cut between characters. The marker counts towards the limit."""
    # Cleaning joins surrogate pairs, so it can halve a text but no more.
    text = clean_text(text[: 2 * max_bytes])
    encoded = text.encode()
    if len(encoded) <= max_bytes:
        return text
    return encoded[: max_bytes - len(marker)].decode(errors="ignore") + marker


PLAIN = Outlet()
"""The outlet of a host that has set nothing."""
