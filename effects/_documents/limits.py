"""How large the value of a document may be."""

MAX_DEPTH = 64
TOO_DEEP = f"it is nested too deeply: over {MAX_DEPTH} levels. Flatten it."
