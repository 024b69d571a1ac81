"""TOML."""

import re
from typing import Any

from greenroom.effects._documents.limits import MAX_DEPTH, TOO_DEEP

# The parser's time and memory grow with the square of a dotted key's length.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[{{,])[ \t\[]*+(?:{_KEY_PART}\.){{{MAX_DEPTH}}}", re.MULTILINE)


def parse_toml(text: str) -> dict[str, Any]:
    """The table in a text. Raises ValueError."""
    import tomllib

    if _DEEP_KEY.search(text):
        raise ValueError(TOO_DEEP)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        advice = "Correct it there."
        if "overwrite" in str(error) or "twice" in str(error):
            advice = "A key is given twice. Remove one, or write [[name]] for each item of a list."
        elif "Invalid value" in str(error):
            advice = 'Put text in straight quotes, as in "this", and true or false in lower case.'
        raise ValueError(f"it is not valid TOML: {error}. {advice}") from None
