"""Picks out of a host's variables and headers the values that nobody may read."""

import os
import re
from collections.abc import Iterable, Iterator

# Short values and these words are common in innocent text, which hiding them would garble.
_SHORTEST_KEY = 8
_SHORTEST_NAMED_KEY = 4
_SWITCHES = ("true", "false", "none", "null")
# The word must end there, so that GIT_AUTHOR_NAME and TOKENIZERS_PARALLELISM are no such names.
_NAME_OF_A_KEY = re.compile(
    "(auth(orization)?|credential|key|pass(phrase|wd|word)?|secret|token)s?(?![a-z])", re.IGNORECASE
)
_PUBLIC_HEADER = re.compile(
    "accept(-language)?|content-type|range|user-agent|.*-version", re.IGNORECASE
)


def names_a_key(name: str) -> bool:
    """Whether a variable or a header is called something like `API_KEY`."""
    return bool(_NAME_OF_A_KEY.search(name))


def is_public_header(name: str) -> bool:
    """Whether any server and any model may see its value."""
    return bool(_PUBLIC_HEADER.fullmatch(name))


def keys_in_variables(variables: Iterable[tuple[str, str]]) -> Iterator[str]:
    """The values that may be keys. This touches the disk."""
    for name, value in variables:
        # A program that is given a folder has to be able to name the files in it.
        if _may_be_key(name, value) and not (os.path.isabs(value) and os.path.exists(value)):
            yield value


def keys_in_headers(headers: Iterable[tuple[str, str]]) -> Iterator[str]:
    """The values that may be keys, also without the "Bearer" that a server would leave out."""
    for name, value in headers:
        if not is_public_header(name):
            spellings = (value, value.rpartition(" ")[2])
            yield from (each for each in spellings if _may_be_key(name, each))


def _may_be_key(name: str, value: str) -> bool:
    shortest = _SHORTEST_NAMED_KEY if names_a_key(name) else _SHORTEST_KEY
    return len(value.strip()) >= shortest and value.lower() not in _SWITCHES
