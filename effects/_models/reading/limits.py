"""How large a reply may grow. Each limit is far above real use."""

from greenroom.effects._models.errors import ModelError
from greenroom.kernel import FailureKind

# A stream spends some 300 bytes on each token.
MAX_BODY_BYTES = 256 * 2**20
MAX_EVENT_CHARACTERS = 16 * 2**20
MAX_REPLY_CHARACTERS = 16 * 2**20
MAX_CALLS = 4096
MAX_PARTS = 4 * MAX_CALLS


def check_size(size: int, limit: int, unit: str) -> None:
    """Raise `ModelError` if `size` is past `limit`. A runaway reply is too costly to retry."""
    if size > limit:
        raise ModelError(
            f"the reply is too large: more than {limit:,} {unit}.", kind=FailureKind.BAD_REQUEST
        )
