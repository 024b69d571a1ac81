"""What the policy may say of a command."""

from greenroom.effects._harness.rulings import Assessment, Ruling
from greenroom.kernel import Risk

ALLOWED = Assessment(Risk.MEDIUM)
UNKNOWN = Assessment(Risk.MEDIUM, Ruling.ask("the host has not listed this command"))


def risky(reason: str) -> Assessment:
    """A person is asked, even one who has granted unknown commands for good."""
    return Assessment(Risk.HIGH, Ruling.ask(reason))


def forbidden(reason: str) -> Assessment:
    """It does not run."""
    return Assessment(Risk.HIGH, Ruling.deny(reason))


def ruinous(reason: str) -> Assessment:
    """It does not run, and would harm the whole machine."""
    return Assessment(Risk.CRITICAL, Ruling.deny(reason))
