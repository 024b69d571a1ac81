"""An error can leave its process, as from a process pool or a task queue."""

import copy
import pickle

import pytest

from greenroom import ApprovalClosed, ImportRefused, InboxFull, ModelError, RuntimeClosed
from greenroom.teams import Deadlock


@pytest.mark.parametrize(
    "error",
    [
        RuntimeClosed(),
        ImportRefused(3, "it is cut short."),
        ApprovalClosed("approval_1"),
        InboxFull("ticket-7", 256),
        Deadlock(["shop", "depot", "shop"]),
        ModelError("Slow down.", kind="rate_limit", retry_after=2),
    ],
    ids=lambda error: type(error).__name__,
)
def test_an_error_is_the_same_once_pickled_or_copied(error):
    for twin in pickle.loads(pickle.dumps(error)), copy.copy(error):
        assert (type(twin), str(twin), vars(twin)) == (type(error), str(error), vars(error))
