"""Performs a write or a patch."""

from greenroom.effects._executors.files.changing.committing import commit
from greenroom.effects._executors.files.changing.folders import locked_folders
from greenroom.effects._executors.files.changing.planning import Plan
from greenroom.effects._executors.files.changing.reporting import report
from greenroom.effects._executors.files.paths import Root, explained
from greenroom.effects._executors.files.requests import ApplyPatch, WriteFile
from greenroom.effects._executors.files.stopping import Stop
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import ToolOutput


def apply(request: WriteFile | ApplyPatch, root: Root, outlet: Outlet, stop: Stop) -> ToolOutput:
    """Plan it and commit it, under one lock."""
    with explained("the workspace"), locked_folders(root, stop) as folders:
        plan = Plan(root, folders, stop)
        if isinstance(request, WriteFile):
            plan.write(request)
        else:
            for change in request.changes:
                plan.change(change)
        edits, dry_run = plan.edits(), isinstance(request, ApplyPatch) and request.dry_run
        # Made first, so that nothing can fail once the files have changed.
        output = report(edits, root.path, outlet, stop, dry_run=dry_run)
        if not dry_run:
            commit(edits, folders, stop)
        return output
