"""Puts tool calls together from their fragments.

By the protocol, `index` says which call a fragment belongs to, and only a call's first fragment
has its id and name. Real servers leave out, repeat or restart all three, so the index only
proposes a call, and what the fragment holds decides. In doubt, fragments are joined: that gives
malformed arguments, which are refused, where splitting could run a call that nobody made.
"""

from collections.abc import Mapping
from io import StringIO
from typing import Any, Self

from attrs import frozen

from greenroom.effects._models import lenient_json
from greenroom.effects._models.lenient_json import as_object, as_text, is_strict_object
from greenroom.effects._models.reading import limits
from greenroom.effects._models.reading.calls import arguments_text, finished_call
from greenroom.kernel import ToolCall
from greenroom.kernel._values.packing import packed

_MAX_NAME_CHARACTERS = 1024
# Each reads all of a call's arguments so far, so there cannot be one for every fragment.
_MAX_FAILED_PARSES = 32


@packed
@frozen(kw_only=True)
class _Fragment:
    index: int | None
    id: str
    name: str
    arguments: str
    extra: dict[str, Any]

    @classmethod
    def read(cls, entry: dict[str, Any]) -> Self:
        function = as_object(entry.get("function"))
        index = entry.get("index")
        return cls(
            index=index if type(index) is int else None,
            id=as_text(entry.get("id")),
            name=as_text(function.get("name")),
            arguments=arguments_text(function.get("arguments")),
            extra=as_object(entry.get("extra_content")),
        )


class _Draft:
    """A call that is still being written."""

    def __init__(self, *, index: int | None, follows: "_Draft | None") -> None:
        self.index = index
        self.id = ""
        self.name: str = follows.name if follows else ""
        self.extra: dict[str, Any] = {}
        self.named_again = False
        """Whether its name has come again since the last of its arguments."""
        self._follows = follows
        self._arguments = StringIO()
        self._last_character = ""
        self._failed_parses = 0

    @property
    def arguments(self) -> str:
        return self._arguments.getvalue()

    @property
    def has_arguments(self) -> bool:
        return bool(self._last_character)

    def is_repeat(self) -> bool:
        """Whether this is the call before it, sent a second time."""
        before = self._follows
        if before is None or not self.id:
            return False
        return self.id == before.id and self.arguments == before.arguments

    def is_whole(self) -> bool:
        if self._last_character != "}" or self._failed_parses >= _MAX_FAILED_PARSES:
            return False
        whole = is_strict_object(self.arguments)
        self._failed_parses += not whole
        return whole

    def extend(self, fragment: _Fragment) -> None:
        self.id = self.id or fragment.id
        self.extra = fragment.extra or self.extra
        repeats_name = fragment.name.startswith(self.name)
        self.name = fragment.name if repeats_name else self.name + fragment.name
        limits.check_size(len(self.name), _MAX_NAME_CHARACTERS, "characters in a tool's name")
        self._arguments.write(fragment.arguments)
        if written := fragment.arguments.rstrip():
            self._last_character = written[-1]
            self.named_again = False
        elif fragment.name:
            self.named_again = True


class Calls:
    """The tool calls of one reply. `tool_names` maps the offered names to the real ones."""

    def __init__(self, tool_names: Mapping[str, str]) -> None:
        self.characters = 0
        self._tool_names = tool_names
        self._drafts: list[_Draft] = []
        self._by_index: dict[int | None, _Draft] = {}
        self._by_id: dict[str, _Draft] = {}

    def add(self, entry: dict[str, Any], *, streamed: bool) -> None:
        """Take one entry of `tool_calls`: a fragment if `streamed`, else a whole call."""
        fragment = _Fragment.read(entry)
        if not (fragment.id or fragment.name or fragment.arguments or fragment.extra):
            return
        self.characters += len(fragment.id) + len(fragment.name) + len(fragment.arguments)
        if fragment.extra:
            self.characters += len(lenient_json.encode(fragment.extra))

        draft = self._proposed(fragment) if streamed else None
        if draft is None or self._names_another(draft, fragment):
            draft = self._begin(fragment.index)
        elif self._starts_arguments_again(draft, fragment):
            draft = self._begin(fragment.index, follows=draft)
        draft.extend(fragment)
        self._by_index[draft.index] = self._by_index[None] = draft
        if draft.id:
            self._by_id[draft.id] = draft

    def finish(self, *, cut_off: bool) -> tuple[ToolCall, ...]:
        """The calls. If the model was `cut_off`, only whole arguments count as finished."""
        return tuple(
            finished_call(
                draft.name,
                draft.arguments,
                provider_id=draft.id,
                tool_names=self._tool_names,
                cut_off=cut_off,
            )
            for draft in self._distinct()
        )

    def extras(self) -> list[dict[str, Any]]:
        """The `extra_content` of each call."""
        return [draft.extra for draft in self._distinct()]

    def _distinct(self) -> list[_Draft]:
        return [draft for draft in self._drafts if not draft.is_repeat()]

    def _begin(self, index: int | None, *, follows: _Draft | None = None) -> _Draft:
        self._drafts.append(_Draft(index=index, follows=follows))
        limits.check_size(len(self._drafts), limits.MAX_CALLS, "tool calls")
        return self._drafts[-1]

    def _proposed(self, fragment: _Fragment) -> _Draft | None:
        known = self._by_id.get(fragment.id)
        if known is not None and fragment.index in (None, known.index):
            return known
        if fragment.index in self._by_index:
            return self._by_index[fragment.index]
        if fragment.name:
            return None
        # A new index without a name comes from a server that numbers fragments, not calls.
        return known if fragment.id else self._by_index.get(None)

    def _names_another(self, draft: _Draft, fragment: _Fragment) -> bool:
        if fragment.id and draft.id and fragment.id != draft.id:
            # Some servers make up an id for every fragment.
            first = fragment.arguments.lstrip()[:1]
            if not fragment.name:
                return first == "{" and draft.is_whole()
            return fragment.name != draft.name or first in ("", "{")
        if not draft.name or fragment.name in ("", draft.name):
            return False
        # Either the rest of the name, or a call that follows one without arguments.
        offered = self._tool_names
        return draft.has_arguments or (
            draft.name in offered
            and fragment.name in offered
            and draft.name + fragment.name not in offered
        )

    def _starts_arguments_again(self, draft: _Draft, fragment: _Fragment) -> bool:
        if not (fragment.name or draft.named_again):
            return False
        if not fragment.arguments.lstrip().startswith("{") or not draft.is_whole():
            return False
        # Under one id, an empty object before other arguments was only a placeholder.
        return not (draft.id and draft.arguments == "{}" and fragment.arguments != "{}")
