"""Reads a file in the syntax that its name gives."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from greenroom.effects._documents.json_syntax import parse_json
from greenroom.effects._documents.limits import TOO_DEEP, check_depth
from greenroom.effects._documents.text import StrPath, errors_in, read_text
from greenroom.effects._documents.toml_syntax import parse_toml
from greenroom.effects._documents.yaml_syntax import parse_yaml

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
        text = read_text(file)
        if not text.strip():
            raise ValueError("it is empty. Was it saved?")
        if text.lstrip().startswith("```"):
            raise ValueError("it starts with a Markdown fence. Remove the lines with ```.")
        try:
            document = parse(text)
        except RecursionError:
            raise ValueError(TOO_DEEP) from None
        check_depth(document)
        return document
