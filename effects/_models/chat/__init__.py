"""The Chat Completions protocol, which OpenAI and most other servers speak."""

from greenroom.effects._models.chat.adapter import OpenAIChat

__all__ = ["OpenAIChat"]
