"""Which actor performs which effect."""

from greenroom.actors._approvals.desk import ApprovalJob
from greenroom.actors._executors.memories import MemoryJob
from greenroom.actors._executors.model_calls import ModelJob
from greenroom.actors._executors.reducers import ReducerJob
from greenroom.actors._executors.summaries import SummaryJob
from greenroom.actors._executors.timers import TimerJob
from greenroom.actors._executors.tools import ToolJob
from greenroom.actors._executors.verifiers import VerifierJob
from greenroom.actors._memory.stored import StoredBank
from greenroom.actors._runs.jobs import Job, Jobs
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._sessions.log import SessionLog
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.records import OpenApproval
from greenroom.kernel import (
    ArchivePageOut,
    ArchiveResult,
    CallProvider,
    ConfigureRun,
    Effect,
    EvaluateMilestone,
    ExecuteTool,
    HandedOver,
    HandOff,
    PersistMemory,
    RequestApproval,
    RunReducer,
    SearchMemory,
    SetTimer,
    SpoolLargeResult,
    SpoolResult,
    WriteSummary,
)


def dispatch(effect: Effect, run: LiveRun, jobs: Jobs, log: SessionLog, services: Services) -> None:
    """Send a stored effect on its way. Children and preemption are the driver's own business."""
    backends = services.tools.backends
    match effect:
        case CallProvider():
            assert run.role.models, "a stand-in's run is cancelled before it begins"
            job = ModelJob(effect, log.kernel.config, run, services.models, backends)
            services.models.serving(run.role.models[0]).send(job, jobs)
        case ExecuteTool():
            services.tools.send(ToolJob(effect, run, log, services), jobs)
        case RequestApproval():
            approval = OpenApproval(run.request, effect)
            services.approvals.send(ApprovalJob(approval, run, services.approvals), jobs)
        case SetTimer():
            _start(TimerJob(effect, services.host), jobs)
        case EvaluateMilestone():
            _start(VerifierJob(effect, run, services.models, backends), jobs)
        case WriteSummary():
            _start(SummaryJob(effect, run, services.models, backends), jobs)
        case RunReducer():
            assert run.role.plan is not None, "a run that has lost its functions is not resumed"
            _start(ReducerJob(effect, run.role.plan, run, services.host), jobs)
        case PersistMemory() | SearchMemory():
            bank = StoredBank(services.store, services.journal)
            _start(MemoryJob(effect, run, bank, services.host), jobs)
        # Every message is in the store, whole, before any effect that follows it is sent.
        case SpoolLargeResult(id=id, position=position):
            run.answers.tell_nowait(SpoolResult(effect_id=id, spool_ref=f"history[{position}]"))
        case ArchivePageOut(id=id):
            run.answers.tell_nowait(ArchiveResult(effect_id=id, archive_ref="history"))
        case HandOff(id=id, agent=agent):
            run.cast_speaker(agent)
            patch = run.role.patch_for(log.kernel.config) or ConfigureRun()
            run.answers.tell_nowait(HandedOver(effect_id=id, settings=patch))
        case _:
            raise TypeError(f"No actor performs {effect.kind}.")


def _start(job: Job, jobs: Jobs) -> None:
    """For a job that shares nothing with other sessions but what it finds for itself."""
    jobs.add(job)
    jobs.start(job)
