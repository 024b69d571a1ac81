"""The bytes of an open file, which may be far too many to hold."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from greenroom.effects._executors.files.stopping import Stop

MAX_FILE_BYTES = 1024**3
"""The most that is read or searched."""

_CHUNK_BYTES = 256 * 1024


def chunks_of(file: BinaryIO, stop: Stop, *, start: int = 0) -> Iterator[bytes]:
    """The file from `start`, as far as it reached at first. It may be growing."""
    size = os.fstat(file.fileno()).st_size
    for offset in range(start, size, _CHUNK_BYTES):
        stop.check()
        yield os.pread(file.fileno(), min(_CHUNK_BYTES, size - offset), offset)


def version_of(chunks: Iterable[bytes]) -> str:
    """Their SHA-256."""
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()
