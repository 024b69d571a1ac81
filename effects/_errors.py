"""The root of Greenroom's exceptions."""


class GreenroomError(Exception):
    """The base of every error that is Greenroom's own."""
