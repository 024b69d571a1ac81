"""Settings and preloaded messages: what a host may change at any time."""

from attrs import asdict, evolve

from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._protocol.events import ConfigureRun, PreloadHistory
from greenroom.kernel._values.messages import clean_text
from greenroom.kernel._values.pairing import check_pairing

_RANGES = {
    "host_effect_retry_attempts": range(16 + 1),
    "event_replay_capacity": range(1, 65_536 + 1),
    "completed_effect_replay_capacity": range(1, 65_536 + 1),
    "max_input_bytes": range(256, 64 * 1024 * 1024 + 1),
}


def flaw_in_config(patch: ConfigureRun) -> str | None:
    """Why the patch cannot be applied, if it cannot."""
    for name, valid in _RANGES.items():
        value = getattr(patch, name)
        if value is not None and (type(value) is not int or value not in valid):
            return f"{name} is {value!r}; it must be from {valid[0]} to {valid[-1]}"
    names = [tool.name for tool in patch.tools or ()]
    if len(set(names)) < len(names):
        return "two tools have the same name"
    if patch.instructions and patch.instructions != clean_text(patch.instructions):
        return "the instructions hold a lone surrogate"
    return None


def configure(draft: Draft, patch: ConfigureRun) -> None:
    """Apply a patch that has no flaw."""
    changes = asdict(patch, recurse=False, filter=lambda _, value: value is not None)
    draft.state.config = evolve(draft.state.config, **changes)


def flaw_in_preload(event: PreloadHistory) -> str | None:
    """Why the messages cannot enter a history, if they cannot."""
    try:
        check_pairing(event.messages)
    except ValueError as error:
        return str(error)
    return None


def preload(draft: Draft, event: PreloadHistory) -> None:
    """Add messages now, or hold them so that they cannot part a call from its result."""
    draft.state.held += event.messages
    if draft.state.run is None:
        release_held(draft)


def release_held(draft: Draft) -> None:
    """Add the messages that waited for a gap between turns."""
    for message in draft.state.held:
        draft.add_message(message)
    draft.state.held = ()
