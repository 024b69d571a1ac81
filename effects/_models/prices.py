"""What a model's tokens cost."""

import math

from attrs import Attribute, field, frozen
from attrs.validators import optional

_TOKENS_PER_PRICE = 1_000_000


def _check_price(_: object, attribute: "Attribute[float]", price: object) -> None:
    if isinstance(price, bool) or not isinstance(price, int | float) or not 0 <= price < math.inf:
        raise ValueError(
            f"Prices({attribute.name}={price!r}): give the price of a million tokens, "
            "as a number from 0 up."
        )


@frozen(kw_only=True)
class Prices:
    """The price of a million tokens, in any one currency.

    Tokens read from the provider's cache cost `cached_input`, and those written to it
    `cache_write`. Both default to the price of `input`.
    """

    input: float = field(validator=_check_price)
    output: float = field(validator=_check_price)
    cached_input: float | None = field(default=None, validator=optional(_check_price))
    cache_write: float | None = field(default=None, validator=optional(_check_price))

    def cost(
        self,
        *,
        input_tokens: int,
        output_tokens: int,
        cached_tokens: int = 0,
        cache_write_tokens: int = 0,
    ) -> float:
        """The cost of one call. `input_tokens` includes those read from the cache or written."""
        # A server whose counts do not add up must not earn a refund.
        uncached_tokens = max(0, input_tokens - cached_tokens - cache_write_tokens)
        total = (
            uncached_tokens * self.input
            + cached_tokens * (self.input if self.cached_input is None else self.cached_input)
            + cache_write_tokens * (self.input if self.cache_write is None else self.cache_write)
            + output_tokens * self.output
        )
        return total / _TOKENS_PER_PRICE
