"""What a tool may be called."""

import re

TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")


def checked_name(name: str) -> str:
    """`name`, if a tool may have it. Raises ValueError."""
    if not isinstance(name, str) or not TOOL_NAME.fullmatch(name):
        raise ValueError(
            f"{name!r} cannot be a tool's name. Use tool(function, name=...) to give it one of "
            "1 to 128 ASCII letters, digits, underscores, dots and hyphens."
        )
    return name
