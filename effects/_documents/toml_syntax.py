"""TOML."""

from typing import Any


def parse_toml(text: str) -> dict[str, Any]:
    """The table in a text. Raises ValueError."""
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        advice = "Correct it there."
        if "overwrite" in str(error) or "twice" in str(error):
            advice = "A key is given twice. Remove one, or write [[name]] for each item of a list."
        elif "Invalid value" in str(error):
            advice = 'Put text in straight quotes, as in "this", and write true or false so.'
        raise ValueError(f"it is not valid TOML: {error}. {advice}") from None
