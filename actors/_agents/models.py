"""The models that an agent names."""

from collections.abc import Sequence
from typing import TypeAlias

from greenroom.effects._models.model import Model
from greenroom.effects._models.names import check_model_name

Models: TypeAlias = str | Model | Sequence[str | Model]


def checked_model(model: object) -> str | Model:
    """`model`, if it is a model object or a well-formed name."""
    if isinstance(model, str):
        check_model_name(model)
    elif not isinstance(model, Model):
        raise TypeError(
            f'A model is a name such as "openai:gpt-5-mini" or a model object, not {model!r}. '
            "Wrap a function in greenroom.simulation.FunctionModel."
        )
    return model


def checked_models(models: object) -> tuple[str | Model, ...]:
    """A model, or a first choice and its fallbacks."""
    listed = models if isinstance(models, list | tuple) else [models]
    if not listed:
        raise ValueError("The list of models is empty. Give the first choice, then its fallbacks.")
    return tuple(map(checked_model, listed))


def optional_model(model: str | Model | None) -> str | Model | None:
    """As `checked_model`, for one that may be left out."""
    return None if model is None else checked_model(model)
