"""One request for a view: who asks, and for what."""

from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import urlencode

from attrs import frozen

from greenroom._http.errors import invalid, refusing_bad_values
from greenroom._http.identity import Identity
from greenroom.actors._inputs import optional_label
from greenroom.actors._runtime.runtime import Runtime
from greenroom.effects._stores.records import SessionKey

Choice = TypeVar("Choice", bound=str)


@frozen(kw_only=True)
class Visit:
    """`runtime` is as much as the caller may see. A bad parameter raises `HttpError`."""

    identity: Identity
    runtime: Runtime
    query: Mapping[str, str]

    def label(self, name: str) -> str | None:
        """A parameter that is an id, a tenant or part of one."""
        with refusing_bad_values():
            return optional_label(name, self.query.get(name) or None)

    def number(self, name: str, default: int) -> int:
        """A parameter that is a place in a list."""
        if not (text := self.query.get(name)):
            return default
        if not (text.isascii() and text.isdigit() and len(text) <= 18):
            raise invalid(f"{name} must be a whole number of up to 18 digits.")
        return int(text)

    def choice(self, name: str, choices: tuple[Choice, ...]) -> Choice | None:
        """A parameter that is one of a few words."""
        if not (text := self.query.get(name)):
            return None
        for choice in choices:
            if choice == text:
                return choice
        raise invalid(f"{name} must be one of {', '.join(choices)}.")


def address(view: str, **query: str | int | None) -> str:
    """Where a link leads. It stays within the page, so it holds under any prefix."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f"#/{view}?{given}" if given else f"#/{view}"


def address_of(root: SessionKey, member: str | None = None, **query: str | int | None) -> str:
    """That of a conversation, or of the session `member` in its tree."""
    member = None if member == root.id else member
    return address("session", tenant=root.tenant, id=root.id, member=member, **query)
