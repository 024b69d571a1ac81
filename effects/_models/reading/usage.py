"""Token counts, which arrive in pieces and under several names."""

from typing import Any

from attrs import define

from greenroom.effects._models.lenient_json import as_object

_MAX_TOKENS = 10**9


def count(value: object, otherwise: int | None = None) -> int | None:
    """`value` if it is a believable number of tokens."""
    return value if type(value) is int and 0 <= value <= _MAX_TOKENS else otherwise


@define
class Tokens:
    """The counts so far. `input` includes `cached` and `cache_write`."""

    input: int | None = None
    output: int | None = None
    cached: int = 0
    cache_write: int = 0

    def take_openai_usage(self, usage: dict[str, Any], input_name: str, output_name: str) -> None:
        """Read the shape that OpenAI's two protocols share, where a later count wins."""
        self.input = count(usage.get(input_name), self.input)
        self.output = count(usage.get(output_name), self.output)
        details = as_object(usage.get(f"{input_name}_details"))
        self.cached = (
            count(details.get("cached_tokens"))
            or count(usage.get("prompt_cache_hit_tokens"))  # DeepSeek
            or count(usage.get("cached_tokens"))  # Kimi
            or self.cached
        )
        self.cache_write = count(details.get("cache_write_tokens")) or self.cache_write
        # Gemini and xAI bill thinking as output, but count it only in the total.
        total = count(usage.get("total_tokens"))
        if total and self.input and total - self.input > (self.output or 0):
            self.output = total - self.input
