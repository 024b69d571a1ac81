"""The histograms, and the bound on the values of their attributes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from opentelemetry.metrics import Meter
from opentelemetry.util.types import AttributeValue

from greenroom._telemetry.containment import harmless

OTHER = "_OTHER"
"""What the conventions put in place of a value that would add to the cardinality."""

CHAT_DURATION = "gen_ai.client.operation.duration"
TIME_TO_FIRST_CHUNK = "gen_ai.client.operation.time_to_first_chunk"
TOKEN_USAGE = "gen_ai.client.token.usage"
AGENT_DURATION = "gen_ai.invoke_agent.duration"
TOOL_DURATION = "gen_ai.execute_tool.duration"

_MOST_VALUES_OF_AN_ATTRIBUTE = 256

_SECONDS = [0.01 * 2**power for power in range(14)]
_LONG_SECONDS = [0.1 * 2**power for power in range(16)]
_TOKENS = [4**power for power in range(14)]
_HISTOGRAMS: dict[str, tuple[str, Sequence[float], str]] = {
    CHAT_DURATION: ("s", _SECONDS, "How long an attempt at a model call took."),
    TIME_TO_FIRST_CHUNK: ("s", _SECONDS, "How long a model took to begin its text."),
    TOKEN_USAGE: ("{token}", _TOKENS, "The tokens of a model call, as its provider counted them."),
    AGENT_DURATION: ("s", _LONG_SECONDS, "How long the run of an agent or a workflow took."),
    TOOL_DURATION: ("s", _SECONDS, "How long a tool call took, less its waits for approval."),
}


class Metrics:
    """Names may be made at run time, so each attribute keeps only the first values it is given."""

    def __init__(self, meter: Meter) -> None:
        self._histograms = {
            name: meter.create_histogram(
                name, unit, description, explicit_bucket_boundaries_advisory=buckets
            )
            for name, (unit, buckets, description) in _HISTOGRAMS.items()
        }
        self._values: defaultdict[str, set[object]] = defaultdict(set)

    @harmless
    def record(self, name: str, amount: float, labels: Mapping[str, AttributeValue]) -> None:
        """Add a measurement to a histogram."""
        bounded = {key: value for key, value in labels.items() if self._admits(key, value)}
        self._histograms[name].record(amount, dict.fromkeys(labels, OTHER) | bounded)

    def _admits(self, key: str, value: object) -> bool:
        known = self._values[key]
        if len(known) < _MOST_VALUES_OF_AN_ATTRIBUTE:
            known.add(value)
        return value in known
