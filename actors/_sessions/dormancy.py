"""Whether a tree does nothing but wait, and until when."""

from collections.abc import Iterable

from greenroom.actors._runs.live import LiveRun
from greenroom.effects._harness.backends import Backends
from greenroom.effects._stores.records import NEVER


def only_waits(root: LiveRun, backends: Backends) -> bool:
    """Whether all that it would lose by being unloaded is stored.

    A run that has used a backend stays, since it may have a page open there.
    """
    return all(
        run.is_parked
        and run.jobs is not None
        and run.jobs.open
        and not any(job.is_work for job in run.jobs)
        and not run.answers.statistics().waiting
        and not backends.keep_state_of(run.request.id)
        and (run.children or any(run.jobs))
        for run in root.tree()
    )


def next_due_ms(roots: Iterable[LiveRun]) -> int:
    """When the first timer or timeout of a session's runs will fire."""
    moments = [NEVER]
    for root in roots:
        if root.deadline is not None:
            moments.append(int(root.deadline * 1000) + 1)
        moments += (job.due_ms for run in root.tree() for job in run.jobs or () if job.due_ms)
    return min(moments)
