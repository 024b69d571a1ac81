"""Measures decoded JSON without recursion, which is what too deep a value would exhaust."""


def nests_deeper_than(levels: int, value: object) -> bool:
    """Whether lists and dicts lie more than `levels` deep within each other."""
    containers = [value] if isinstance(value, dict | list) else []
    for _ in range(levels):
        containers = [
            child
            for parent in containers
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(containers)
