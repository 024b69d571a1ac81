"""Knowledge: text that stands beside the instructions, within a budget of its own."""

from collections.abc import Sequence

from attrs import evolve, field, frozen

from greenroom.kernel._context import words
from greenroom.kernel._values import checks
from greenroom.kernel._values.messages import Message
from greenroom.kernel._values.text import CHARACTERS_PER_TOKEN

SKILL_PREFIX = "skill:"

_BONUSES = {"feedback": 1800, "artifact": 1700, "user": 1600, "project": 1400, "reference": 1200}


@frozen
class Knowledge:
    """Something that a model is to know. One with the same `key` replaces it.

    It is never dropped for room if it is `pinned`.
    """

    content: str = field(validator=checks.text(1_000_000))
    key: str | None = field(default=None, kw_only=True, validator=checks.text(256, optional=True))
    pinned: bool = field(default=False, kw_only=True, validator=checks.flag)


@frozen
class Known:
    """An entry as it is `shown`. At the next boundary it is `leaving`, or gives way to `update`.

    One that is `withdrawn` leaves because it no longer holds, and not for want of room.
    """

    shown: Knowledge
    update: Knowledge | None = None
    leaving: bool = False
    withdrawn: bool = False

    @property
    def latest(self) -> Knowledge:
        """What it will be after the next boundary."""
        return self.update or self.shown

    @property
    def tokens(self) -> int:
        """The estimated size of `latest`."""
        return max(1, len(self.latest.content) // CHARACTERS_PER_TOKEN)


def with_entry(known: tuple[Known, ...], entry: Knowledge) -> tuple[Known, ...]:
    """A new entry shows at once. A change to an old one waits, so that caches stay warm."""
    for index, old in enumerate(known):
        if old.shown == entry or (entry.key is not None and old.shown.key == entry.key):
            same_text = old.shown.content == entry.content
            new = Known(entry) if same_text else Known(old.shown, update=entry)
            return (*known[:index], new, *known[index + 1 :])
    return (*known, Known(entry))


def without_key(known: tuple[Known, ...], key: str) -> tuple[Known, ...]:
    """Stage the removal of an entry."""
    return tuple(
        Known(old.shown, leaving=True, withdrawn=True) if old.shown.key == key else old
        for old in known
    )


def swept(known: tuple[Known, ...]) -> tuple[Known, ...]:
    """The entries with all that was staged applied."""
    return tuple(Known(each.latest) for each in known if not each.leaving)


def within(known: tuple[Known, ...], tokens: int, recent: Sequence[Message]) -> tuple[Known, ...]:
    """Mark the least useful entries as leaving, until the rest take at most `tokens`."""
    excess = sum(each.tokens for each in known if not each.leaving) - tokens
    choices = [index for index, each in enumerate(known) if _may_go(each)]
    if excess <= 0 or not choices:
        return known
    texts = [words.text_of(message) for message in recent]
    uses = [(text, words.terms_of(text)) for text in texts]
    marked = list(known)
    for index in sorted(choices, key=lambda index: score(known[index], uses)):
        if excess > 0:
            marked[index] = evolve(known[index], leaving=True)
            excess -= known[index].tokens
    return tuple(marked)


def _may_go(known: Known) -> bool:
    entry = known.latest
    return not (known.leaving or entry.pinned or (entry.key or "").startswith(SKILL_PREFIX))


def score(known: Known, messages: Sequence[tuple[str, set[str]]]) -> int:
    """Its worth, given the text and terms of each message. A use names it or shares two terms."""
    key, terms = known.latest.key, words.terms_of(known.latest.content)
    ages = [
        age
        for age, (text, theirs) in enumerate(reversed(messages))
        if (key is not None and key in text) or len(terms & theirs) >= 2
    ]
    use = 8192 * (len(ages) + 1).bit_length() + 4096 // (ages[0] + 1) if ages else 0
    return use - 4 * known.tokens + _BONUSES.get((key or "").partition(":")[0], 0)


def rendered(known: Sequence[Known]) -> list[str]:
    """The paragraphs that follow the instructions."""
    return [_paragraph(each.shown) for each in known]


def corrections(known: Sequence[Known]) -> list[str]:
    """What a model must be told, since the prompt still shows what has changed."""
    updates = [f"Now reads: {_paragraph(each.update)}" for each in known if each.update]
    return updates + [f"No longer holds: [{each.shown.key}]" for each in known if each.withdrawn]


def _paragraph(entry: Knowledge) -> str:
    return entry.content if entry.key is None else f"[{entry.key}]\n{entry.content}"
