"""Descriptions, from docstrings in the Google, NumPy or Sphinx style."""

import inspect
import re
from collections.abc import Mapping

from attrs import frozen

_TITLE = "(Args|Arguments|Parameters|Params|Attributes|Returns|Raises)"

# By the name of docstring-parser's style.
_SECTION_STARTS = {
    "GOOGLE": re.compile(rf"^{_TITLE}:[ \t]*$", re.MULTILINE),
    "NUMPYDOC": re.compile(rf"^{_TITLE}[ \t]*\n-{{3,}}", re.MULTILINE),
    "REST": re.compile(r"^:(param|parameter|arg|argument|returns?|raises?)\b", re.MULTILINE),
}


@frozen
class Docstring:
    """The text before the sections, and the description of each parameter by its name."""

    description: str
    parameters: Mapping[str, str]


def parse_docstring(text: str) -> Docstring:
    """Split a docstring. One whose sections are malformed is all description."""
    text = inspect.cleandoc(text).strip()
    for style, pattern in _SECTION_STARTS.items():
        if start := pattern.search(text):
            parameters = _parse_sections(text[start.start() :], style)
            if parameters is not None:
                return Docstring(text[: start.start()].strip(), parameters)
    return Docstring(text, {})


def _parse_sections(sections: str, style: str) -> dict[str, str] | None:
    import docstring_parser

    try:
        # The newline keeps the first title's entries indented when the parser dedents.
        parsed = docstring_parser.parse(f"\n{sections}", docstring_parser.DocstringStyle[style])
    except docstring_parser.ParseError:
        return None
    if not parsed.meta:
        return None
    return {
        name.strip(): " ".join(entry.description.split())
        for entry in parsed.params
        if entry.description
        for name in entry.arg_name.split(",")
    }
