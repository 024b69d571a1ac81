"""What is said of messages that have left the prompt."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from greenroom.kernel._context import words
from greenroom.kernel._values.messages import Message, ToolCall
from greenroom.kernel._values.text import clipped, one_line

_ITEMS_PER_HEADING = 6
_LONGEST_ITEM = 160
# A summary is not marked as secret, and another provider may write it.
_SECRET = "(secret)"
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\n")
_HEADINGS = (
    "Constraints",
    "Decisions",
    "Calls that succeeded",
    "The user said",
    "Artifacts",
    "Open questions",
    "Failures",
    "Next actions",
)


def keyword_summary(messages: Sequence[Message], characters: int) -> str:
    """The latest few sentences of each kind, in at most so many characters."""
    found: dict[str, dict[str, None]] = {heading: {} for heading in _HEADINGS}
    for message in messages[len(messages) - words.newest_to_read(messages) :]:
        for heading, item in _items_in(message):
            found[heading][one_line(item, _LONGEST_ITEM)] = None
    calls = sum(len(message.calls) for message in messages)
    # So that a model does not do again what it can no longer see that it did.
    done = Counter(m.tool for m in reversed(messages) if m.tool and not m.is_error)
    tools = [f"{tool} ({times} times)" if times > 1 else tool for tool, times in done.items()]
    found["Calls that succeeded"] = dict.fromkeys(reversed(tools))
    for most in range(_ITEMS_PER_HEADING, 0, -1):
        lines = [f"{len(messages)} messages, with {calls} tool calls."]
        lines += [f"{h}: {' | '.join(list(items)[-most:])}" for h, items in found.items() if items]
        summary = "\n".join(lines)
        if len(summary) <= characters:
            break
    return clipped(summary, characters)


def _items_in(message: Message) -> Iterator[tuple[str, str]]:
    for call in message.calls:
        for path in words.PATH.findall(_arguments_of(call)[:1000]):
            yield "Artifacts", path
    if message.role == "tool":
        # A tool's own words must not come back as a constraint or a decision.
        if message.is_error:
            yield "Failures", f"{message.tool}: {_text_of(message)[:1000]}"
        return
    is_users = message.role == "user" and message.code is None
    if message.role == "user" and not is_users:
        return
    sentences = [each for each in _SENTENCE_END.split(_text_of(message)[:2000]) if each.strip()]
    for number, sentence in enumerate(sentences):
        if heading := _heading_for(sentence):
            yield heading, sentence
        elif is_users and number == 0:
            yield "The user said", sentence


def _heading_for(sentence: str) -> str | None:
    if words.CONSTRAINT.search(sentence):
        return "Constraints"
    if words.DECISION.search(sentence):
        return "Decisions"
    if sentence.endswith("?"):
        return "Open questions"
    if words.FAILURE.search(sentence):
        return "Failures"
    return "Next actions" if words.NEXT_ACTION.search(sentence) else None


def transcribed(messages: Sequence[Message], characters: int) -> str:
    """Messages as plain text for another model to read. The longest are cut to make it fit."""
    lines = [_line_of(message) for message in messages]
    room = characters
    for done, index in enumerate(sorted(range(len(lines)), key=lambda index: len(lines[index]))):
        lines[index] = clipped(lines[index], max(40, room // (len(lines) - done) - 1))
        room -= len(lines[index]) + 1
    text = "\n".join(lines)
    return text[max(0, len(text) - characters) :]


def _line_of(message: Message) -> str:
    speaker = f"result of {message.tool}" if message.role == "tool" else message.role
    calls = "".join(f" [calls {call.name} {_arguments_of(call)}]" for call in message.calls)
    # Indented, so that no line of a message can pass for the start of another.
    return f"{speaker}: {_text_of(message)}{calls}".replace("\n", "\n  ")


def _text_of(message: Message) -> str:
    return _SECRET if message.secret else message.text


def _arguments_of(call: ToolCall) -> str:
    return _SECRET if call.secret else call.arguments_json
