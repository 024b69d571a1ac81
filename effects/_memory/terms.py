"""From text to the terms by which it is found. They are part of the stored format.

Databases each have their own idea of a word. With this one for all, every store finds the same.
"""

import re
import unicodedata
from collections.abc import Iterator

_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"
# Thai and Lao, Burmese, Khmer, kana and Hangul: a space does not end every word of theirs.
_UNSPACED = f"{_HAN}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\uac00-\ud7af"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # To `\w`, their vowel signs are not letters.
_RUNS = rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)"
_WORD_BY_ITSELF = f"[{_HAN}\uac00-\ud7af]"
_ACCENTS = "[\u0300-\u036f\u0591-\u05bd\u064b-\u0652]"
_PLAIN_LETTERS = str.maketrans(
    {"\xf8": "o", "\u0142": "l", "\u0111": "d", "\u0131": "i", "\xe6": "ae", "\u0153": "oe"}
)
_TOO_COMMON = """
    a about also am an and any are as at be been but by can could d did do does for from had has
    have he her here him his how i if in into is it its just ll m me my of on or our please re s
    she should so some t than that the their them then there these they this those to too us ve
    was we were what when where which who whom why with would you your
    的 了 是 在 我 你 他 她 它 们 和 有 这 那 吗 呢 什 么 什么
"""
_STOP_WORDS = frozenset(_TOO_COMMON.split())
_SHORTEST_STEM = 3


def terms_of(text: str) -> dict[str, str]:
    """Each term once, in order, with the first word that gave it.

    The commonest words are left out, unless the text has no others.
    """
    words = dict.fromkeys(_words(text))
    terms: dict[str, str] = {}
    for word in [each for each in words if each not in _STOP_WORDS] or words:
        terms.setdefault(_stem(word), word)
    return terms


def _words(text: str) -> Iterator[str]:
    bare = re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", text).casefold())
    for run in re.finditer(_RUNS, unicodedata.normalize("NFC", bare.translate(_PLAIN_LETTERS))):
        if unspaced := run[1]:
            # Without a dictionary, any two neighbours may be a word.
            yield from (unspaced[at : at + 2] for at in range(max(1, len(unspaced) - 1)))
            yield from re.findall(_WORD_BY_ITSELF, unspaced)
        else:
            yield run[2]


def _stem(word: str) -> str:
    """Gives the common forms of an English word one spelling, which need not be a word."""
    if not word.isalpha():
        return word
    if not word.endswith("ss"):
        word = _without(word, "s")
    if not word.endswith("eed"):
        word = _without(word, "ing" if word.endswith("ing") else "ed")
    word = _without(word, "e")
    if word.endswith("us"):  # As "status" has lost its "s", so must "statuses".
        word = _without(word, "s")
    if word[-2:-1] == word[-1]:
        word = _without(word, word[-1])
    return word[:-1] + "i" if word.endswith("y") else word


def _without(word: str, ending: str) -> str:
    stem = word.removesuffix(ending)
    return stem if len(stem) >= _SHORTEST_STEM and not set(stem).isdisjoint("aeiouy") else word
