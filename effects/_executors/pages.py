"""How much a built-in tool gives a model at once."""

from greenroom.effects._outputs.outlet import Outlet

# A little less than the size at which a result is spooled, and the model gets only a preview.
PAGE_BYTES = 50_000


def page_bytes(outlet: Outlet) -> int:
    """The most bytes of text, its heading included."""
    return min(outlet.text_bytes, PAGE_BYTES)
