"""Pictures in a conversation."""

import base64
from typing import Self

from attrs import field, frozen

MAX_IMAGE_BYTES = 20 * 1024 * 1024
MAX_URL_CHARACTERS = 8192

_SIGNATURES = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
}


@frozen(kw_only=True)
class Image:
    """A picture for a model. Make one with `from_bytes` or `from_url`.

    It has either `base64` data with its `media_type`, or a `url` that the provider fetches.
    """

    media_type: str = ""
    base64: str = field(default="", repr=False)
    url: str = ""

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """A PNG, JPEG, GIF or WebP file's content, of at most 20 MiB. Raises ValueError."""
        if not isinstance(data, bytes | bytearray):
            raise TypeError(f"Give the file's bytes, as from Path.read_bytes(), not {type(data)}.")
        if len(data) > MAX_IMAGE_BYTES:
            raise ValueError(
                f"The image has {len(data):,} bytes, and the limit is {MAX_IMAGE_BYTES:,}. "
                "Scale it down."
            )
        return cls(media_type=_media_type(bytes(data[:12])), base64=base64.b64encode(data).decode())

    @classmethod
    def from_url(cls, url: str) -> Self:
        """A picture that the provider fetches. Raises ValueError."""
        is_text = isinstance(url, str) and url.isprintable() and len(url) <= MAX_URL_CHARACTERS
        if not is_text or not url.startswith(("https://", "http://")):
            raise ValueError("Give an http or https URL, or use Image.from_bytes for a file.")
        return cls(url=url)


def _media_type(head: bytes) -> str:
    if head.startswith(b"RIFF") and head[8:] == b"WEBP":
        return "image/webp"
    for signature, media_type in _SIGNATURES.items():
        if head.startswith(signature):
            return media_type
    raise ValueError("Models read PNG, JPEG, GIF and WebP, and this is none of them. Convert it.")
