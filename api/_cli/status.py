"""The exit statuses."""

from enum import IntEnum


class Status(IntEnum):
    """The numbers are those that shells and `timeout` use. Bad usage is click's 2."""

    OK = 0
    FAILED = 1
    TIMED_OUT = 124
    INTERRUPTED = 130
    PIPE_CLOSED = 141
