"""Mailboxes, supervisors, deadlines and fair limits for trio. Knows nothing about agents."""

from greenroom.supervision._deadline import Deadline, cleanup_scope
from greenroom.supervision._errors import ActorStopped, TooManyRestarts
from greenroom.supervision._limiter import FairLimiter
from greenroom.supervision._mailbox import Mailbox
from greenroom.supervision._policy import Restart, RestartPolicy, Strategy
from greenroom.supervision._pool import Pool
from greenroom.supervision._request import Request
from greenroom.supervision._statistics import (
    ActorState,
    ActorStatistics,
    LimiterStatistics,
    MailboxStatistics,
)
from greenroom.supervision._supervisor import Child, Supervisor

__all__ = [
    "ActorState",
    "ActorStatistics",
    "ActorStopped",
    "Child",
    "Deadline",
    "FairLimiter",
    "LimiterStatistics",
    "Mailbox",
    "MailboxStatistics",
    "Pool",
    "Request",
    "Restart",
    "RestartPolicy",
    "Strategy",
    "Supervisor",
    "TooManyRestarts",
    "cleanup_scope",
]
