"""Test agents without a key or a network."""

from greenroom.effects._models.model import ModelRequest
from greenroom.simulation._models import Call, FunctionModel, ScriptedModel

__all__ = [
    "Call",
    "FunctionModel",
    "ModelRequest",
    "ScriptedModel",
]
