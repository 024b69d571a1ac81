"""What the simulator raises when it cannot do its job."""

from greenroom.effects._errors import GreenroomError


class SimulationError(GreenroomError):
    """The scenario cannot be simulated as it stands, such as for want of a recorded reply."""
