"""Which actor performs which effect."""

from greenroom.actors._approvals.desk import ApprovalJob
from greenroom.actors._executors.model_calls import ModelJob
from greenroom.actors._executors.timers import TimerJob
from greenroom.actors._executors.tools import ToolJob
from greenroom.actors._runs.jobs import Jobs
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._sessions.log import SessionLog
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.records import OpenApproval
from greenroom.kernel import CallProvider, ExecuteTool, RequestApproval, SetTimer


def dispatch(
    effect: CallProvider | ExecuteTool | RequestApproval | SetTimer,
    run: LiveRun,
    jobs: Jobs,
    log: SessionLog,
    services: Services,
) -> None:
    """Send a stored effect on its way."""
    match effect:
        case CallProvider():
            assert run.role.models, "a stand-in's run is cancelled before it begins"
            job = ModelJob(effect, run, services.models, services.tools.backends)
            services.models.serving(run.role.models[0]).send(job, jobs)
        case ExecuteTool():
            services.tools.send(ToolJob(effect, run, services.tools, log.store_intent), jobs)
        case RequestApproval():
            approval = OpenApproval(run.request, effect)
            services.approvals.send(ApprovalJob(approval, run, services.approvals), jobs)
        case SetTimer():
            timer = TimerJob(effect, services.host)
            jobs.add(timer)
            jobs.start(timer)
