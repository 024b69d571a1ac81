"""The page is built as a tree and never from strings, so that text cannot become markup."""

from xml.etree.ElementTree import Element, SubElement

from greenroom._text import safe_text


def add(
    parent: Element, tag: str, classes: str = "", text: str = "", **attributes: str | float
) -> Element:
    """Append an element to `parent`. An underscore in an attribute's name stands for a hyphen."""
    element = SubElement(parent, tag, {"class": classes} if classes else {})
    element.text = safe_text(text)
    for name, value in attributes.items():
        element.set(name.replace("_", "-"), safe_text(str(value)))
    return element
