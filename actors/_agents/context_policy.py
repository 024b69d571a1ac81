"""The value of `Agent(context=...)`."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeAlias

from attrs import field, fields, frozen

from greenroom.actors._agents.callbacks import function_of
from greenroom.actors._agents.models import optional_model
from greenroom.effects._models.model import Model
from greenroom.effects._tools.context import Context
from greenroom.kernel import ContextSettings
from greenroom.kernel._context.settings import DEFAULT_WINDOW
from greenroom.kernel._values import checks

Search: TypeAlias = Callable[[Context[Any], str, int], Sequence[str] | Awaitable[Sequence[str]]]


@frozen(kw_only=True)
class ContextPolicy(ContextSettings):
    """How an agent's prompts are kept within its model's window. The defaults need no set-up.

    Args:
        window: The model's window in tokens, if it is not known or you want a smaller one.
        reserve: How many of those stay free for the reply. By default, the model's output limit.
        summarizer: A model that sums up what leaves the prompt, in place of keywords.
        search: `fn(context, query, top_k)` gives passages, and the model gets a `knowledge` tool.
        count_tokens: `fn(text)` sizes each tool result, in place of four characters to a token.
        core_tools: The names of the tools that no skill hides.

    The rest are those of `greenroom.kernel.ContextSettings`.
    """

    summarizer: str | Model | None = field(default=None, converter=optional_model)
    search: Search | None = field(default=None, validator=function_of("context", "query", "top_k"))
    count_tokens: Callable[[str], int] | None = field(default=None, validator=function_of("text"))
    core_tools: tuple[str, ...] = field(
        default=(), converter=checks.listed, validator=checks.texts(10_000, 128)
    )

    def _for(self, models: Sequence[Model]) -> ContextSettings:
        """Any of the models may get a prompt, so it must fit the smallest window."""
        given = {each.name: getattr(self, each.name) for each in fields(ContextSettings)}
        known = [model.context_window for model in models if model.context_window]
        window = self.window or (max(256, min(known)) if known else None)
        reserve = self.reserve
        if reserve is None:
            wanted = max((model.output_reserve for model in models), default=0)
            # A window of the user's own may be far below the one that the reply needs room in.
            spare = min(known, default=0) - (window or DEFAULT_WINDOW)
            reserve = min(max(0, wanted - max(0, spare)), (window or DEFAULT_WINDOW) // 2) or None
        given.update(window=window, reserve=reserve)
        return ContextSettings(**given)
