"""Settings and preloaded messages: what a host may change at any time."""

from attrs import evolve, fields

from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import Config
from greenroom.kernel._protocol.events import AddHistoryMessage, ConfigureRun, PreloadHistory
from greenroom.kernel._values.messages import Message, clean_text
from greenroom.kernel._values.pairing import check_pairing

_SETTINGS = tuple(each.name for each in fields(Config))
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
    state = draft.state
    changes = {name: value for name in _SETTINGS if (value := getattr(patch, name)) is not None}
    if patch.context is not None and patch.context.budget != state.config.context.budget:
        state.context = evolve(state.context, ceiling=None)
    # A handoff resets nothing.
    if patch.policies not in (None, state.config.policies) and patch.speaker is None:
        state.slots = ()
    if patch.speaker is not None:
        state.speaker = patch.speaker
    state.config = evolve(state.config, **changes)


def patch_between(old: Config, new: Config) -> ConfigureRun:
    """The patch that turns the one into the other."""
    pairs = ((name, getattr(old, name), getattr(new, name)) for name in _SETTINGS)
    return ConfigureRun(**{name: b for name, a, b in pairs if a is not b and a != b})


def flaw_in_preload(messages: tuple[Message, ...]) -> str | None:
    """Why the messages cannot enter a history, if they cannot."""
    try:
        check_pairing(messages)
    except ValueError as error:
        return str(error)
    return None


def preload(draft: Draft, event: PreloadHistory) -> None:
    """Add messages now, or hold them so that they cannot part a call from its result."""
    draft.state.held += event.messages
    if draft.state.run is None:
        release_held(draft)


def add_message(draft: Draft, event: AddHistoryMessage) -> None:
    """As `preload`, for one message."""
    preload(draft, PreloadHistory(messages=(event.message,)))


def release_held(draft: Draft) -> None:
    """Add the messages that waited for a gap between turns."""
    for message in draft.state.held:
        draft.add_message(message)
    draft.state.held = ()
