"""Splits a Markdown file into its YAML frontmatter and its body."""

import re
from typing import Any

from greenroom.effects._documents.yaml_syntax import parse_yaml

_MAX_CHARACTERS = 64 * 1024
_OPENING = re.compile(r"\s*+---[ \t]*+(?=\n)")
_CLOSING = re.compile(r"^(---|\.\.\.)[ \t]*+$", re.MULTILINE)
_ONE_LINE_ENTRY = re.compile(r"^([\w-]++:[ \t]++)([^\s\"'|>&].*+)$(?!\n[ \t]++\S)", re.MULTILINE)


def split_frontmatter(text: str) -> tuple[dict[str, Any], str]:
    """The keys, whose scalars stay text, and the body. Raises ValueError."""
    opening = _OPENING.match(text)
    if opening is None:
        raise ValueError("it must start with a line of `---`, then `name:` and `description:`.")
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        raise ValueError("its frontmatter does not end. Put a line of `---` after the last key.")
    if closing.start() > _MAX_CHARACTERS:
        raise ValueError(f"its frontmatter has over {_MAX_CHARACTERS:,} characters. Shorten it.")
    # With the lines before it, so that an error has the line number that it has in the file.
    source = "\n" * opening[0].count("\n") + text[opening.end() : closing.start()]
    source = source.replace("\N{NO-BREAK SPACE}", " ")
    try:
        keys = parse_yaml(source, as_text=True)
    except ValueError:
        keys = parse_yaml(_ONE_LINE_ENTRY.sub(_quoted_if_invalid, source), as_text=True)
    if not isinstance(keys, dict):
        raise ValueError("its frontmatter must be lines of `key: value`, with a space after `:`.")
    return keys, text[closing.end() :].strip("\n").rstrip()


def _quoted_if_invalid(entry: re.Match[str]) -> str:
    """Other clients take `description: Use when: ...` as text, so many skills are written so."""
    try:
        parse_yaml(entry[0])
    except ValueError:
        return "{}'{}'".format(entry[1], entry[2].rstrip().replace("'", "''"))
    return entry[0]
