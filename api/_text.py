"""Makes text from models, tools and files safe to show: in a terminal, a log or a page.

Each function works a character at a time, so a sequence that is split between two pieces of a
stream is as harmless as a whole one.
"""

import json
import re

# Control characters, line separators, overrides of the text's direction, and lone surrogates.
_STEERING = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe_text(text: str) -> str:
    """Prose, with its lines and tabs. Whatever could steer its display is spelled out."""
    return _STEERING.sub(lambda match: _spelled(match[0]), text.replace("\r", ""))


def safe_line(text: str) -> str:
    """One line in which nothing is invisible. JSON stays JSON, with the same value."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else _spelled(each) for each in text)


def _spelled(character: str) -> str:
    return json.dumps(character)[1:-1]
