"""Loads optional libraries, and says what to install if one is missing."""

from importlib import import_module


def load_extra(extra: str, *modules: str) -> None:
    """This blocks. Raises ImportError, whose text follows the name of what needs the extra."""
    try:
        for module in modules:
            import_module(module)
    except ImportError as error:
        raise ImportError(
            f"needs the extra `{extra}` ({error}). "
            f"Install it: pip install '.[{extra}]' in a checkout."
        ) from error
