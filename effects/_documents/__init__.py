"""Reads the files that people write by hand. A mistake in one is a ValueError that locates it."""

from greenroom.effects._documents.reading import read_document
from greenroom.effects._documents.text import StrPath, decode_text, errors_in, read_text

__all__ = ["StrPath", "decode_text", "errors_in", "read_document", "read_text"]
