"""The HTTP status of each result."""

from greenroom.effects._admission.results import CallResult

CODES = {
    403: (
        "capability_denied",
        "execution_policy_unsatisfied",
        "effect_denied",
        "approval_required",
        "approval_denied",
        "blocked",
        "user_interrupt",
    ),
    409: ("idempotency_in_flight", "idempotency_conflict", "idempotency_in_doubt"),
    422: ("input_invalid", "idempotency_key_invalid"),
    429: ("budget_exceeded",),
    499: ("cancelled",),
    503: ("idempotency_capacity", "overloaded", "shutting_down"),
    504: ("deadline_exceeded",),
}

_STATUSES = {code: status for status, codes in CODES.items() for code in codes}


def status_of(result: CallResult) -> int:
    """A code that is not the caller's doing, and that waiting will not mend, is a 500."""
    return 200 if result.error is None else _STATUSES.get(result.error.code, 500)
