"""Capabilities that the host mounts, leases and pins."""

from attrs import evolve

from greenroom.kernel._governance.capabilities import Capability, Mount
from greenroom.kernel._governance.protocol import (
    CapabilityChanged,
    CapabilityCommand,
    MountCapability,
    SkillDeactivated,
    UnmountCapability,
)
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.governance import skills
from greenroom.kernel._protocol.effects import CallProvider


def mount(draft: Draft, event: MountCapability) -> None:
    """Offer a capability. A pin stays, and one that is pinned outlasts any lease."""
    old = _mount_of(draft, event.capability)
    pinned = event.pinned or old.pinned
    lease = None if pinned else event.lease_turns
    is_asking = any(isinstance(effect, CallProvider) for effect in draft.state.pending.values())
    new = Mount(
        capability=event.capability,
        expires_at_turn=draft.state.turn_after(lease),
        pinned=pinned,
        tool=event.tool or old.tool,
        unseen_at=draft.transcript.count if is_asking and lease else None,
    )
    _put(draft, new)
    draft.observe(
        CapabilityChanged(capability=new.capability, change="pinned" if pinned else "mounted")
    )


def unmount(draft: Draft, event: UnmountCapability) -> None:
    """Stop offering a capability. Calls that have started go on."""
    capability = event.capability
    if _mount_of(draft, capability).pinned:
        draft.reject(event.kind, f"{capability} is pinned.")
        return
    _take_away(draft, _mount_of(draft, capability))
    draft.observe(CapabilityChanged(capability=capability, change="unmounted"))


def command(draft: Draft, event: CapabilityCommand) -> None:
    """Any of those. A pinned capability cannot be replaced."""
    if event.action in ("mount", "pin"):
        mount(draft, MountCapability(capability=event.capability, pinned=event.action == "pin"))
        return
    unmount(draft, UnmountCapability(capability=event.capability))
    if event.replacement is not None and not _mount_of(draft, event.capability).pinned:
        mount(draft, event.replacement)


def spare_turn(draft: Draft) -> None:
    """Lengthen the leases that came too late for the prompt of the newest reply."""
    draft.state.mounts = tuple(
        evolve(each, expires_at_turn=each.expires_at_turn + 1, unseen_at=None)
        if each.expires_at_turn is not None and each.unseen_at == draft.transcript.count - 1
        else each
        for each in draft.state.mounts
    )


def expire(draft: Draft) -> None:
    """End the leases whose last turn has closed."""
    for each in draft.state.mounts:
        if each.expires_at_turn is not None and each.expires_at_turn <= draft.state.turns:
            _take_away(draft, each)
            draft.observe(CapabilityChanged(capability=each.capability, change="expired"))


def _take_away(draft: Draft, old: Mount) -> None:
    _put(draft, evolve(old, present=False, expires_at_turn=None, unseen_at=None))
    if old.capability.kind == "skill":
        skills.deactivate(draft, SkillDeactivated(name=old.capability.id[:200]))


def _mount_of(draft: Draft, capability: Capability) -> Mount:
    found = (each for each in draft.state.mounts if each.capability == capability)
    return next(found, Mount(capability=capability))


def _put(draft: Draft, new: Mount) -> None:
    others = (each for each in draft.state.mounts if each.capability != new.capability)
    draft.state.mounts = (*others, new)
