"""What a runtime is doing, at one moment."""

from attrs import evolve, frozen

from greenroom.actors._approvals.desk import ApprovalJob
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runtime.core import Core
from greenroom.supervision import ActorState, ActorStatistics


@frozen(kw_only=True)
class Statistics:
    """The live work of a runtime. `str()` draws the supervision `tree`.

    `sessions` and `runs` count sub-agents too, and `runs` those that are queued. `jobs` are model
    calls, tool calls and timers, and `approvals` the requests that wait for people.
    """

    sessions: int
    runs: int
    jobs: int
    approvals: int
    tree: ActorStatistics

    def __str__(self) -> str:
        return str(self.tree)


def statistics_of(core: Core, viewer: str | None) -> Statistics:
    """The work that `viewer` may see."""
    runs = [run for run in core.services.runs.values() if run.request.session.visible_to(viewer)]
    jobs = [job for run in runs for job in run.jobs or ()]
    approvals = sum(isinstance(job, ApprovalJob) for job in jobs)

    members = {member.name: member for member in core.session_pool.statistics().children}
    roots = []
    for actor in core.sessions:
        member = members.get(f"session {actor.key}")
        if member and actor.runs and actor.key.visible_to(viewer):
            run = next(iter(actor.runs.values()))
            roots.append(evolve(_branch(run), state=member.state, restarts=member.restarts))

    tree = core.supervisor.statistics()
    shared = [a for a in tree.children if a.name != core.session_pool.name]
    if viewer is not None:
        shared = [evolve(actor, children=()) for actor in shared]
    sessions = evolve(core.session_pool.statistics(), children=tuple(roots))
    return Statistics(
        sessions=len({run.request.session for run in runs}),
        runs=len(runs),
        jobs=len(jobs) - approvals,
        approvals=approvals,
        tree=evolve(tree, children=(*shared, sessions)),
    )


def _branch(run: LiveRun) -> ActorStatistics:
    state = ActorState.STOPPING if run.cancel_reason or run.stopping else ActorState.RUNNING
    jobs = [ActorStatistics(job.name, state) for job in run.jobs or ()]
    children = [_branch(child) for child in run.children.values()]
    name = f"{run.role.name} in session {run.request.session}"
    return ActorStatistics(name, state, 0, run.answers.statistics(), (*jobs, *children))
