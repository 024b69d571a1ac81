"""A callback with the wrong parameters is refused where it is given, and not when it is called."""

import inspect
from typing import Any

from greenroom.kernel._values import checks


def function_of(*parameters: str) -> checks.Validator:
    """A validator for None, or a function that takes these by position."""

    def fits(function: Any) -> bool:
        try:
            inspect.signature(function).bind(*parameters)
        except TypeError:
            return function is None
        except ValueError:  # Some built-in functions have no signature.
            pass
        return True

    return checks.satisfies(fits, f"a function of ({', '.join(parameters)})")
