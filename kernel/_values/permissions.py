"""What a person is asked, and what a person has granted."""

from enum import IntEnum

from attrs import frozen


class Risk(IntEnum):
    """How much harm an effect could do. It is a hint, and grants nothing."""

    LOW = 1
    MEDIUM = 2
    HIGH = 3
    CRITICAL = 4

    def __str__(self) -> str:
        return self.name.lower()


@frozen(kw_only=True)
class ProposedEffect:
    """The effect request that a tool returned. What is approved is performed as it stands here.

    `payload_json` says what to do, and `terms_json` holds the request's other fields. The rest
    is what the host made of it, for the approver.
    """

    kind: str
    payload_json: str
    terms_json: str = "{}"
    description: str = ""
    risk: Risk = Risk.LOW
    sandbox: str = ""
    network: str = ""


@frozen(kw_only=True)
class Question:
    """Why a call waits, and the `level` that its approver needs.

    `redacted_json` is shown in place of the arguments or payload, if they hold a secret.
    """

    reason: str = ""
    level: int = 0
    redacted_json: str | None = None
    effect: ProposedEffect | None = None


@frozen(kw_only=True)
class Grant:
    """A standing approval of one tool: of its calls up to `level`, and its effects up to `risk`."""

    level: int = 0
    risk: Risk | None = None
