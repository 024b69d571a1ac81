"""What a line may say. An export can be forged, and the operator reads what a tenant imports.

Each check raises ValueError or TypeError.
"""

import json
import re
from collections.abc import Mapping

from greenroom.actors._inputs import checked_label, json_object, optional_label
from greenroom.effects._ledger.entries import LedgerEntry
from greenroom.effects._ledger.links import Link, linked, read_entry
from greenroom.effects._seconds import checked_seconds
from greenroom.effects._stores.records import (
    Doubt,
    Record,
    RunRequest,
    SessionKey,
    StoredRun,
    effect_id_of,
)
from greenroom.kernel import CancelOperation, CompleteRun, Event, Resume, StartRun, ToolGated

# Ids in the whole store derive from a run's, joined to others by a colon or a newline.
_RUN_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_LAST_MS = 253_402_214_400_000  # Of the last day that a datetime can hold.


def check_run(run: RunRequest, root: SessionKey, earlier: Mapping[str, StoredRun]) -> None:
    """It belongs to the tree of `root`, and is as a caller could have asked for it."""
    if not _RUN_ID.fullmatch(run.id) or run.id in earlier:
        raise ValueError("the run's id is malformed or repeated")
    is_root = run.parent_id is None
    if run.root != root or run.session.tenant != root.tenant or is_root != (run.session == root):
        raise ValueError("the run belongs to another session")
    if run.parent_id is not None and run.parent_id not in earlier:
        raise ValueError("the run's parent is missing")
    above = () if run.parent_id is None else earlier[run.parent_id].request.path
    if not run.path or run.path[:-1] != above:
        raise ValueError("the run's path is not its parent's and one more name")
    checked_label("agent", run.path[-1])
    checked_label("id", run.session.id)
    optional_label("key", run.key)
    checked_seconds("timeout", run.timeout)
    json_object("metadata", json.loads(run.metadata_json))
    _check_time(run.created_ms)


def check_step(given: Record, replayed: Record) -> None:
    """It is what the kernel makes of its event."""
    if given != replayed:
        raise ValueError("the step is not what its event leads to")
    _check_time(given.at_ms)
    for observation in given.observations:
        if isinstance(observation, ToolGated):
            _check_time(observation.request.expires_at_ms or 0)


def checked_entry(link: Link, seq: int, previous: str) -> LedgerEntry:
    """The entry of a link that follows the hash `previous`, and will be stored as it is."""
    try:
        entry = read_entry(link.text)
    except KeyError:
        raise ValueError("the ledger entry lacks a field") from None
    if list(linked([entry], after=previous, first_seq=seq)) != [link]:
        raise ValueError("the entry does not continue this session's ledger")
    return entry


def check_doubt(doubt: Doubt, session: SessionKey, runs: Mapping[str, StoredRun]) -> None:
    """It is about a call of `session`."""
    run = runs.get(doubt.run_id)
    is_ours = run is not None and run.request.session == session
    if not is_ours or doubt.id != effect_id_of(doubt.run_id, doubt.call.id):
        raise ValueError("the call in doubt belongs to another session")
    checked_label("id", doubt.id)
    _check_time(doubt.at_ms)


def check_command(event: Event) -> None:
    """It could have been posted: it neither begins nor ends a run, and answers no effect."""
    steers_a_run = isinstance(event, StartRun | Resume | CompleteRun | CancelOperation)
    if steers_a_run or hasattr(event, "effect_id"):
        raise ValueError("the letter is for no run of this session")


def _check_time(ms: int) -> None:
    if not 0 <= ms <= _LAST_MS:
        raise ValueError("a time is out of range")
