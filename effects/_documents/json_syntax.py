"""JSON as editors let people write it, with comments and trailing commas."""

import json
import re
from typing import Any, NoReturn

# Strings are matched so that what is inside them is not. Every part runs on to the end of the
# text if it is not closed, which keeps the search linear.
_STRING = r'(?P<string>"(?:[^"\\]|\\.?)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?(?:\*/|(?P<unclosed>\Z))", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])", re.DOTALL)


def parse_json(text: str) -> Any:
    """The value in a text. Raises RecursionError, or ValueError, whose text quotes no value."""
    try:
        text = _TRAILING_COMMA.sub(_blanked, _COMMENT.sub(_blanked, text))
        return json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_refuse)
    except json.JSONDecodeError as error:
        advice = "Write each backslash twice." if "escape" in error.msg else "Correct it there."
        raise ValueError(
            f"line {error.lineno}, column {error.colno} is not valid JSON "
            f"({error.msg.removesuffix(' at')}). {advice}"
        ) from None


def _blanked(match: re.Match[str]) -> str:
    """Spaces, so that an error has the line and column that it has in the file."""
    is_kept = match.lastgroup in ("string", "unclosed")
    return match[0] if is_kept else re.sub(r"[^\r\n]", " ", match[0])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key[:80]!r} is given twice. Remove or rename one.")
        members[key] = value
    return members


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"it holds {constant}, which is not valid JSON. Write a number.")
