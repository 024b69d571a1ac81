"""The commands that need more than the core."""

from greenroom._cli.failures import Failure


def need_extra(extra: str, *modules: str) -> None:
    """Load these, or raise a `Failure` that says what to install."""
    from greenroom.effects._extras import load_extra

    try:
        load_extra(extra, *modules)
    except ImportError as error:
        raise Failure(f"This command {error}") from None
