"""What the words of a message suggest. These are hints, and decide nothing by themselves."""

import re
from collections.abc import Sequence

from greenroom.kernel._values.messages import Message

# Reading further would make a compaction as slow as the messages are long.
_CHARACTERS_READ = 2000
_CHARACTERS_READ_IN_ALL = 400_000
_TERM = re.compile(r"\w{3,}")
_COMMON = re.compile(
    "and|are|but|can|for|from|has|have|how|its|not|please|that|the|then|this|was|what|when|which"
    "|will|with|you|your"
)

PATH = re.compile(r"\bcall_\d+|(?<![\w./-])[\w./-]{1,120}\.[A-Za-z]\w{0,4}\b")
"""A file's path, or the id of a call."""
FAILURE = re.compile(r"\b(error|fail(ed|s|ure)?|exception|blocked|retry|denied)\b", re.IGNORECASE)
DECISION = re.compile(r"\b(decid\w+|decision|chose|agreed|will use|going with)\b", re.IGNORECASE)
CONSTRAINT = re.compile(r"\b(must|never|always|do not|don't|required?|only)\b", re.IGNORECASE)
NEXT_ACTION = re.compile(r"\b(next|todo|to do|remaining|will now)\b", re.IGNORECASE)


def text_of(message: Message) -> str:
    """The start of a message and of its calls' arguments."""
    parts = (message.text, *(call.arguments_json for call in message.calls))
    return "\n".join(part[:_CHARACTERS_READ] for part in parts)[:_CHARACTERS_READ]


def newest_to_read(messages: Sequence[Message]) -> int:
    """How many of the newest messages one step has time for, while other sessions wait."""
    room = _CHARACTERS_READ_IN_ALL
    for count, message in enumerate(reversed(messages)):
        room -= len(text_of(message))
        if room < 0:
            return count
    return len(messages)


def terms_of(text: str) -> set[str]:
    """The words of `text` that might be about something."""
    found = set(_TERM.findall(text[: 4 * _CHARACTERS_READ].casefold()))
    return {term for term in found if not _COMMON.fullmatch(term)}
