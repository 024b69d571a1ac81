"""`knowledge`, which searches a source of the host's."""

from collections.abc import Awaitable, Callable
from typing import Any

from greenroom.actors._builtins.backstage import backstage_of
from greenroom.effects._tools.context import Context

_MOST_PASSAGES = 50


def knowledge_function(search: Callable[..., Any]) -> Callable[..., Awaitable[str]]:
    """The tool's function, around `search(context, query, top_k)`."""

    async def knowledge(context: Context[None], query: str, top_k: int = 5) -> str:
        """Search the knowledge base."""
        top_k = max(1, min(top_k, _MOST_PASSAGES))
        found = await backstage_of(context).services.host.call_either(search, context, query, top_k)
        if not isinstance(found, list | tuple) or not all(isinstance(each, str) for each in found):
            raise TypeError("ContextPolicy(search=...) must return a list of strings.")
        return "\n\n".join(found[:top_k]) or "Nothing was found."

    return knowledge
