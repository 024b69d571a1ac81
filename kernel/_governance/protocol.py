"""The events and observations of governance."""

from typing import ClassVar, Literal

from attrs import field, frozen

from greenroom.kernel._governance.capabilities import Capability, key_of
from greenroom.kernel._values import checks
from greenroom.kernel._values.tools import ToolSpec

_lease = checks.whole(1, optional=True)


@frozen(kw_only=True)
class MountCapability:
    """Offer a capability, for `lease_turns` or for good. `tool` defines one that is new."""

    kind: ClassVar[str] = "mount_capability"
    capability: Capability
    lease_turns: int | None = field(default=None, validator=_lease)
    pinned: bool = field(default=False, validator=checks.flag)
    tool: ToolSpec | None = None

    def __attrs_post_init__(self) -> None:
        if self.pinned and self.lease_turns is not None:
            raise ValueError("What is pinned stays for good, so it cannot have a lease too.")
        if self.tool is not None and str(self.capability) != key_of(self.tool):
            checks.refuse(self, "capability", self.capability, f"{key_of(self.tool)}, its tool's")


@frozen(kw_only=True)
class UnmountCapability:
    """Stop offering a capability, unless it is pinned."""

    kind: ClassVar[str] = "unmount_capability"
    capability: Capability


@frozen(kw_only=True)
class CapabilityCommand:
    """Mount, unmount or pin a capability, or `replace` it with the `replacement` in one step."""

    kind: ClassVar[str] = "capability_command"
    action: Literal["mount", "unmount", "replace", "pin"] = field(
        validator=checks.one_of("mount", "unmount", "replace", "pin")
    )
    capability: Capability
    replacement: MountCapability | None = None

    def __attrs_post_init__(self) -> None:
        if (self.action == "replace") != (self.replacement is not None):
            checks.refuse(
                self, "replacement", self.replacement, "one with 'replace', and only then"
            )


@frozen(kw_only=True)
class SkillActivated:
    """Put a skill to use, or renew its lease. `instructions` become the knowledge `skill:NAME`."""

    kind: ClassVar[str] = "skill_activated"
    name: str = field(validator=checks.text(200))
    lease_turns: int | None = field(default=None, validator=_lease)
    instructions: str = field(default="", validator=checks.text(1_000_000, blank=True), repr=False)


@frozen(kw_only=True)
class SkillDeactivated:
    """Put a skill away."""

    kind: ClassVar[str] = "skill_deactivated"
    name: str = field(validator=checks.text(200))


@frozen(kw_only=True)
class CapabilityChanged:
    """A capability or a skill came or went."""

    kind: ClassVar[str] = "capability_changed"
    capability: Capability
    change: Literal["mounted", "unmounted", "pinned", "expired", "activated", "deactivated"]


@frozen(kw_only=True)
class ControlRequestRejected:
    """An event of the kind `request` was in order, but could not be carried out."""

    kind: ClassVar[str] = "control_request_rejected"
    request: str
    reason: str


GovernanceCommand = (
    MountCapability | UnmountCapability | CapabilityCommand | SkillActivated | SkillDeactivated
)
GovernanceObservation = CapabilityChanged | ControlRequestRejected
