"""Anthropic's Messages protocol."""

from greenroom.effects._models.messages.adapter import Anthropic

__all__ = ["Anthropic"]
