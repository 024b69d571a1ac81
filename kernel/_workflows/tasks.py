"""Tasks, in which `{name}` or `{name.field}` stands for an output.

Other braces are plain text, so a task can hold JSON or code. `{{name}}` gives `{name}`.
"""

import re
from collections.abc import Callable, Iterator

NAME = r"[^\W\d][\w-]{0,63}"

_PATH = rf"{NAME}(?:\.[\w-]{{1,64}}){{0,16}}"
_PLACEHOLDER = re.compile(rf"\{{(\{{{_PATH}\}})\}}|\{{({_PATH})\}}")


def references(task: str) -> Iterator[tuple[str, list[str]]]:
    """The name and the fields of each placeholder."""
    for _, path in _PLACEHOLDER.findall(task):
        if path:
            name, *fields = path.split(".")
            yield name, fields


def filled(task: str, text_of: Callable[[str], str]) -> Iterator[str]:
    """The task in pieces, with the text of each path in place. That text is not read again."""
    end = 0
    for found in _PLACEHOLDER.finditer(task):
        yield task[end : found.start()]
        yield found[1] or text_of(found[2])
        end = found.end()
    yield task[end:]
