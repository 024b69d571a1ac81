"""The request for one action in a browser."""

import re
from typing import ClassVar, Literal, TypeAlias, get_args

from attrs import field, frozen

from greenroom.effects._executors.network.urls import Url
from greenroom.effects._options import checked_count
from greenroom.effects._requests.request import EffectRequest

Action: TypeAlias = Literal["open", "read", "click", "type", "screenshot"]

ACTIONS: tuple[Action, ...] = get_args(Action)
MAX_TYPED_CHARACTERS = 100_000

# It becomes part of a selector, so it must not be able to say anything else.
_REF = re.compile(r"(f[0-9]{1,9})?e[0-9]{1,9}")
_NEEDED = {"open": {"url"}, "click": {"ref"}, "type": {"ref", "text"}}
_OPTIONAL = {"read": {"offset"}, "type": {"submit"}, "screenshot": {"ref"}}


@frozen
class Browser(EffectRequest):
    """An action on the run's page, which `Chromium` performs.

    "open" takes a `url`. "read" gives the page from the character `offset` on, with a `ref` for
    each element. "click" takes a `ref`. "type" takes a `ref` and `text`, and with `submit`
    presses Enter. "screenshot" first scrolls to its `ref`, if it has one.
    """

    kind: ClassVar[str] = "browser"

    action: Action
    url: str | None = field(default=None, kw_only=True)
    ref: str | None = field(default=None, kw_only=True)
    text: str | None = field(default=None, kw_only=True)
    submit: bool = field(default=False, kw_only=True)
    offset: int = field(default=0, kw_only=True)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.action not in ACTIONS:
            raise ValueError(f"action={self.action!r}: give one of {', '.join(ACTIONS)}.")
        self._check_which_are_given()
        if self.url is not None:
            Url.parse(self.url)
        if self.ref is not None and not _REF.fullmatch(self.ref):
            raise ValueError('A ref is a name such as "e12", from [ref=e12] in the page.')
        if self.text is not None and len(self.text) > MAX_TYPED_CHARACTERS:
            raise ValueError(f"The text is over the limit of {MAX_TYPED_CHARACTERS:,} characters.")
        checked_count("offset", self.offset, least=0)

    def summary(self) -> str:
        """The action, and what it acts on."""
        subject = self.ref if self.url is None else Url.parse(self.url)
        return f"{self.action} {subject or 'the page'}" + (" and submit" if self.submit else "")

    def _check_which_are_given(self) -> None:
        given = {name for name in ("url", "ref", "text") if getattr(self, name) is not None}
        given |= {name for name in ("submit", "offset") if getattr(self, name)}
        needed = _NEEDED.get(self.action, set())
        if missing := needed - given:
            raise ValueError(f'"{self.action}" needs {min(missing)}=.')
        if extra := given - needed - _OPTIONAL.get(self.action, set()):
            raise ValueError(f'"{self.action}" takes no {min(extra)}=. Leave it out.')
