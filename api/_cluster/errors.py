"""What a cluster raises."""

from greenroom.effects._errors import GreenroomError


class ClusterError(GreenroomError):
    """Ray is not connected, or a worker could not be started, found or reached."""
