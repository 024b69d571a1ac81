"""How large the value of a document may be."""

MAX_DEPTH = 64
TOO_DEEP = f"it is nested too deeply: over {MAX_DEPTH} levels. Flatten it."


def check_depth(document: object) -> None:
    """Raise ValueError if lists and tables lie too deep within each other."""
    level = [document]
    for _ in range(MAX_DEPTH):
        level = [
            item
            for value in level
            if isinstance(value, dict | list)
            for item in (value.values() if isinstance(value, dict) else value)
        ]
    if any(isinstance(value, dict | list) for value in level):
        raise ValueError(TOO_DEEP)
