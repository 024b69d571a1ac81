"""The manual's example of a memory bank, and agents that remember."""

import re
from pathlib import Path

from greenroom import Agent, Memory
from greenroom.simulation import Call, ScriptedModel

_PAGE = (Path(__file__).parents[2] / "docs" / "memory.md").read_text("utf-8")
[_BLOCK] = [b for b in re.findall(r"^```python\n(.*?)^```", _PAGE, re.M | re.S) if "class Vec" in b]
_names = {"__name__": __name__}
exec(_BLOCK, _names)

VectorBank = _names["VectorBank"]


def remembering(*script, **options):
    """An agent with a scripted model, and a `Memory` with these options."""
    return Agent(ScriptedModel(script), name="agent", memory=Memory(**options))


def remember(name="drink", content="Green tea", **arguments):
    """A model's call of the tool."""
    return Call("remember", name=name, content=content, **{"description": "A fact", **arguments})
