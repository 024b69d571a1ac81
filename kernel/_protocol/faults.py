"""How the kernel refuses."""

from enum import StrEnum

from attrs import frozen


class FaultCode(StrEnum):
    """Why the kernel refused."""

    VERSION_MISMATCH = "version_mismatch"
    INVALID_CONFIG = "invalid_config"
    INVALID_LIFECYCLE = "invalid_lifecycle"
    OPERATION_MISMATCH = "operation_mismatch"
    DUPLICATE_EVENT_CONFLICT = "duplicate_event_conflict"
    UNEXPECTED_EFFECT_RESULT = "unexpected_effect_result"
    RESOURCE_LIMIT_EXCEEDED = "resource_limit_exceeded"
    TRANSACTION_CONFLICT = "transaction_conflict"
    SNAPSHOT_INCOMPATIBLE = "snapshot_incompatible"


@frozen
class Fault:
    """A refusal. It changes nothing, and the refused input's event id stays usable."""

    code: FaultCode
    message: str


class FaultError(Exception):
    """Raised for a fault by the methods that have no step to return it in."""

    def __init__(self, code: FaultCode, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.fault = Fault(code, message)
