"""The manual's example of a memory bank."""

import re
from pathlib import Path

_PAGE = (Path(__file__).parents[2] / "docs" / "memory.md").read_text("utf-8")
[_BLOCK] = [b for b in re.findall(r"^```python\n(.*?)^```", _PAGE, re.M | re.S) if "class Vec" in b]
_names = {"__name__": __name__}
exec(_BLOCK, _names)

VectorBank = _names["VectorBank"]
