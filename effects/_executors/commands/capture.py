"""Keeps a bounded part of what a process writes."""

import codecs

from attrs import frozen

from greenroom.effects._outputs.outlet import Outlet

COMPLAINT_BYTES = 2048

_GAP = "\n[... output omitted ...]\n"
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Capture:
    """The first `head` and the last `tail` bytes of a stream, which has had `size` in all."""

    def __init__(self, *, head: int, tail: int) -> None:
        self.size = 0
        self.head = bytearray()
        self._tail = bytearray()
        self._head_bytes = head
        self._tail_bytes = tail

    @property
    def overflowed(self) -> bool:
        """Whether any of the stream was dropped."""
        return self.size > self._head_bytes + self._tail_bytes

    def add(self, chunk: bytes) -> None:
        """Take the next part of the stream."""
        self.size += len(chunk)
        room = self._head_bytes - len(self.head)
        self.head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[: max(0, len(self._tail) - self._tail_bytes)]

    def ends(self, outlet: Outlet) -> tuple[bytes, bytes]:
        """What came before and after the dropped part, as redacted UTF-8."""
        if not self.overflowed:
            return outlet.redact((self.head + self._tail).decode(errors="replace")).encode(), b""
        # Half a character at the cut would keep `mend_cut` from seeing half a secret beside it.
        head = codecs.getincrementaldecoder("utf-8")("replace").decode(self.head)
        tail = self._tail.lstrip(_CONTINUATION_BYTES).decode(errors="replace")
        return outlet.mend_cut(head).encode(), outlet.mend_cut(tail).encode()


@frozen
class Transcript:
    """What a process wrote, as text."""

    stdout: str
    stderr: str
    truncated: bool


@frozen
class Streams:
    """Where the output of a process goes."""

    stdout: Capture
    stderr: Capture

    @classmethod
    def keeping(cls, max_bytes: int) -> "Streams":
        """Each keeps `max_bytes`: half from its start, and half from its end."""
        half = max_bytes // 2
        return cls(Capture(head=half, tail=half), Capture(head=half, tail=half))

    @property
    def complaint(self) -> str:
        """The start of standard error, for a program of the host's own that has failed."""
        return self.stderr.head[:COMPLAINT_BYTES].decode(errors="replace").strip()

    def transcript(self, outlet: Outlet, max_bytes: int) -> Transcript:
        """Both streams within `max_bytes`. Each has half, and whatever the other leaves."""
        out, err = self.stdout.ends(outlet), self.stderr.ends(outlet)
        out_room = max_bytes - min(sum(map(len, err)), max_bytes // 2)
        err_room = max_bytes - min(sum(map(len, out)), out_room)
        stdout, out_cut = _fitted(*out, out_room, has_gap=self.stdout.overflowed)
        stderr, err_cut = _fitted(*err, err_room, has_gap=self.stderr.overflowed)
        return Transcript(stdout, stderr, out_cut or err_cut)


def _fitted(head: bytes, tail: bytes, room: int, *, has_gap: bool) -> tuple[str, bool]:
    """The text, and whether it lacks its middle."""
    if not has_gap:
        if len(head) <= room:
            return head.decode(), False
        tail = head
    half = max(1, (room - len(_GAP)) // 2)
    return head[:half].decode(errors="ignore") + _GAP + tail[-half:].decode(errors="ignore"), True
