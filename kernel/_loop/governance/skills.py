"""Skills in use. Each one's instructions are knowledge for as long as it is."""

from greenroom.kernel._context.knowledge import SKILL_PREFIX, Knowledge
from greenroom.kernel._context.protocol import AddKnowledge, RemoveKnowledge
from greenroom.kernel._governance.capabilities import ActiveSkill, Capability
from greenroom.kernel._governance.protocol import (
    CapabilityChanged,
    SkillActivated,
    SkillDeactivated,
)
from greenroom.kernel._loop.context import knowing
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.governance import offers
from greenroom.kernel._values.text import CHARACTERS_PER_TOKEN


def refusal(draft: Draft, event: SkillActivated) -> str | None:
    """Why a skill cannot be activated, if it cannot."""
    state = draft.state
    if all(skill.name != event.name for skill in offers.catalogue(state)):
        return f"There is no skill named {event.name!r}."
    # Skills are never dropped for room, so they could make every later prompt overflow.
    others = {SKILL_PREFIX + each.name for each in state.active_skills if each.name != event.name}
    taken = sum(each.tokens for each in state.context.knowledge if each.shown.key in others)
    size = len(event.instructions) // CHARACTERS_PER_TOKEN
    if taken + size > state.config.context.budget // 2:
        company = ", with those that are loaded," if taken else ""
        return f"The skill {event.name!r}{company} would fill more than half of the context window."
    return None


def activate(draft: Draft, event: SkillActivated) -> None:
    """Put a skill to use, or renew its lease."""
    if reason := refusal(draft, event):
        draft.reject(event.kind, reason)
        return
    state = draft.state
    others = (each for each in state.active_skills if each.name != event.name)
    expiry = state.turn_after(event.lease_turns)
    state.active_skills = (*others, ActiveSkill(event.name, expiry))
    if event.instructions.strip():
        entry = Knowledge(event.instructions, key=SKILL_PREFIX + event.name)
        knowing.add(draft, AddKnowledge(entry=entry))
    draft.observe(CapabilityChanged(capability=Capability("skill", event.name), change="activated"))


def deactivate(draft: Draft, event: SkillDeactivated) -> None:
    """Put a skill away, if it is in use."""
    if any(each.name == event.name for each in draft.state.active_skills):
        _put_away(draft, event.name)
        skill = Capability("skill", event.name)
        draft.observe(CapabilityChanged(capability=skill, change="deactivated"))


def expire(draft: Draft) -> None:
    """Put away the skills whose leases have run out, and say so."""
    for each in draft.state.active_skills:
        if each.expires_at_turn is not None and each.expires_at_turn <= draft.state.turns:
            _put_away(draft, each.name)
            draft.note(f"The skill {each.name} has expired. Load it again if you need it.")
            skill = Capability("skill", each.name)
            draft.observe(CapabilityChanged(capability=skill, change="expired"))


def _put_away(draft: Draft, name: str) -> None:
    state = draft.state
    state.active_skills = tuple(each for each in state.active_skills if each.name != name)
    knowing.remove(draft, RemoveKnowledge(key=SKILL_PREFIX + name))
