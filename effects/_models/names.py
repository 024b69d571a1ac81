"""Models named by a string, such as "openai:gpt-5-mini"."""

from collections.abc import Callable

from greenroom.effects._models.chat import OpenAIChat
from greenroom.effects._models.messages import Anthropic
from greenroom.effects._models.model import Model
from greenroom.effects._models.responses import OpenAIResponses

_ADAPTERS: dict[str, Callable[[str], Model]] = {
    "openai": OpenAIChat,
    "openai-responses": OpenAIResponses,
    "anthropic": Anthropic,
}


def check_model_name(spec: str) -> None:
    """Raise ValueError unless `spec` names a model. The environment is not read."""
    prefix, colon, name = spec.partition(":")
    if not spec.isprintable():
        raise ValueError(f"The model {spec!r} holds an unprintable character: remove it.")
    if not spec.strip() or (prefix in _ADAPTERS and not name.strip()):
        raise ValueError(f"The model {spec!r} lacks a name: write one, as in 'openai:gpt-5-mini'.")
    if prefix not in _ADAPTERS:
        problem = f"an unknown prefix, {prefix!r}" if colon else "no prefix"
        known = ", ".join(f"'{known}:'" for known in _ADAPTERS)
        if not colon and spec.startswith("claude"):
            raise ValueError(f"The model {spec!r} has no prefix. Write 'anthropic:{spec}'.")
        example = f"openai:{'NAME' if colon else spec}"
        raise ValueError(
            f"The model {spec!r} has {problem}. Known prefixes: {known}. Write {example!r}, "
            "and set OPENAI_BASE_URL if a compatible server other than OpenAI's serves it."
        )


def model_from_name(spec: str) -> Model:
    """The model that `spec` names, set up from the environment. Raises ValueError."""
    check_model_name(spec)
    prefix, _, name = spec.partition(":")
    return _ADAPTERS[prefix](name)
