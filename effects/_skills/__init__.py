"""Skills: instructions that a model loads when it needs them."""

from greenroom.effects._skills.loading import load_skills
from greenroom.effects._skills.skill import Skill

__all__ = ["Skill", "load_skills"]
