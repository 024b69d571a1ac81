"""What the words of a message suggest. These are hints, and decide nothing by themselves."""

import re

from greenroom.kernel._values.messages import Message

# Reading further would make a compaction as slow as the messages are long.
_CHARACTERS_READ = 2000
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


def terms_of(text: str) -> set[str]:
    """The words of `text` that might be about something."""
    found = set(_TERM.findall(text[: 4 * _CHARACTERS_READ].casefold()))
    return {term for term in found if not _COMMON.fullmatch(term)}
