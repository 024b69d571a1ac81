"""Whether a node whose dependencies have all ended is to run."""

from greenroom.kernel._values.endings import NodeStatus
from greenroom.kernel._workflows.nodes import DepPolicy
from greenroom.kernel._workflows.progress import Place, Progress

_WITHOUT_TROUBLE = (NodeStatus.COMPLETED, NodeStatus.SKIPPED)
_ACCEPTED = {
    DepPolicy.ALL_SUCCESS: _WITHOUT_TROUBLE,
    DepPolicy.ACCEPT_PARTIAL: (*_WITHOUT_TROUBLE, NodeStatus.COMPLETED_PARTIAL),
}


def reason_to_skip(progress: Progress, place: Place) -> tuple[NodeStatus, int | None] | None:
    """The status to skip it with, and the node that is to blame. None if it is to run."""
    ended = {
        position: result
        for position in place.needs.values()
        if (result := progress.places[position].result) is not None
    }
    for position, labels in place.chosen_by.items():
        if ended[position].status in _WITHOUT_TROUBLE and ended[position].label not in labels:
            return NodeStatus.SKIPPED, None
    accepted = _ACCEPTED.get(place.node.dep_policy)
    for position, result in ended.items():
        # Whatever its policy, a branch runs only if it is chosen.
        must_be = _WITHOUT_TROUBLE if position in place.chosen_by else accepted
        if must_be is not None and result.status not in must_be:
            return NodeStatus.SKIPPED_UPSTREAM_FAILED, position
    passed_over = [each for each, result in ended.items() if result.status is NodeStatus.SKIPPED]
    has_no_list = place.needs.get(place.node.source or "") in passed_over
    if has_no_list or (accepted and passed_over and len(passed_over) == len(ended)):
        return NodeStatus.SKIPPED, None
    return None
