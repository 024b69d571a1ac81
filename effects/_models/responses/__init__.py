"""OpenAI's Responses protocol, used without any state on the server."""

from greenroom.effects._models.responses.adapter import OpenAIResponses

__all__ = ["OpenAIResponses"]
