"""The names under which servers' tools are offered. No two tools of any servers get the same."""

import re
from hashlib import sha256

from greenroom.effects._tool_names import TOOL_NAME

_LONGEST_SERVER_NAME = 48
_LONGEST_STEM = 110
_ALTERED_ENDING = re.compile(r"_[0-9a-f]{8}\Z")


def server_name(wanted: str) -> str:
    """The nearest valid name, or "". It has no "__" and no "_" at its end, so it splits off."""
    return re.sub(r"[^A-Za-z0-9.-]+", "_", wanted)[:_LONGEST_SERVER_NAME].strip("_")


def offered_name(server: str, tool: str) -> str:
    """`<server>__<tool>`, made valid. It depends on no other tool, so it never changes."""
    name = f"{server}__{tool}"
    # A name that looks altered is altered too, or it could be some other tool's.
    if TOOL_NAME.fullmatch(name) and not _ALTERED_ENDING.search(name):
        return name
    stem = re.sub(r"[^A-Za-z0-9_.-]", "_", name[:_LONGEST_STEM])
    return f"{stem}_{sha256(tool.encode(errors='replace')).hexdigest()[:8]}"
