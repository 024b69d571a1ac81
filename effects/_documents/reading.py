"""Reads a file in the syntax that its name gives."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from greenroom.effects._documents.json_syntax import parse_json
from greenroom.effects._documents.limits import MAX_DEPTH, TOO_DEEP
from greenroom.effects._documents.text import StrPath, errors_in, read_text
from greenroom.effects._documents.toml_syntax import parse_toml
from greenroom.effects._documents.yaml_syntax import parse_yaml
from greenroom.effects._nesting import nests_deeper_than

_LOOK_ALIKE = re.compile(r"[\u00a0\u200b\u202f\u3000\u201c\u201d]")
_PARSERS: dict[str, Callable[[str], Any]] = {
    ".json": parse_json,
    ".toml": parse_toml,
    ".yaml": parse_yaml,
    ".yml": parse_yaml,
}


def read_document(path: StrPath) -> Any:
    """The value in a JSON, TOML or YAML file. Every key is text, and none is given twice.

    Raises OSError if the file cannot be read, and ValueError, naming it, if it is wrong.
    """
    file = Path(path).expanduser()
    with errors_in(file):
        parse = _PARSERS.get(file.suffix.lower())
        if parse is None:
            raise ValueError(f"its name must end in one of {', '.join(_PARSERS)}. Rename it.")
        return parsed(read_text(file), parse)


def parsed(text: str, parse: Callable[[str], Any]) -> Any:
    """The value in a text of a known syntax. Raises ValueError."""
    if not text.strip():
        raise ValueError("it is empty. Was it saved?")
    if text.lstrip().startswith("```"):
        raise ValueError("it starts with a Markdown fence. Remove the lines with ```.")
    try:
        document = parse(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except ValueError as error:
        raise ValueError(f"{error}{_look_alike_in(text)}") from None
    if nests_deeper_than(MAX_DEPTH, document):
        raise ValueError(TOO_DEEP)
    return document


def _look_alike_in(text: str) -> str:
    """What a word processor or a web page puts in is a likely cause, and cannot be seen."""
    if found := _LOOK_ALIKE.search(text):
        line = text.count("\n", 0, found.start()) + 1
        return f" Line {line} has a {unicodedata.name(found[0]).lower()}: type it again."
    return ""
