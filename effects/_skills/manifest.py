"""Reads one `SKILL.md`."""

import re
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from greenroom.effects._documents import errors_in, read_text
from greenroom.effects._documents.records import build
from greenroom.effects._skills.frontmatter import split_frontmatter
from greenroom.effects._skills.skill import Skill

_MAX_BYTES = 1024 * 1024
_ARGUMENTS = re.compile(r"\([^()]*+(?:\([^()]*+\)[^()]*+)*+\)")
# To pass over a misspelling of one of these would change what the skill does.
_GUARDED = ("description", "allowed-tools", "lease-turns")
_LOOK_ALIKES = ("disallowed-tools",)


def read_skill(file: Path) -> Skill | None:
    """The skill, or None if it is not for a model to load. Raises OSError or ValueError."""
    with errors_in(file):
        frontmatter, body = split_frontmatter(read_text(file, most=_MAX_BYTES))
        keys = _Keys(frontmatter)
        if keys.text("disable-model-invocation").lower() in ("true", "yes"):
            return None
        keys.check_spelling()
        if not keys.text("description"):
            raise ValueError("description is missing. Say what the skill does and when to use it.")
        settings = {
            "name": keys.text("name") or file.absolute().parent.name,
            "description": keys.text("description"),
            "instructions": body,
            "when_to_use": keys.text("when-to-use"),
            "allowed_tools": _tool_names(keys.get("allowed-tools")),
            "lease_turns": _number(keys.text("lease-turns")),
            "effort": keys.text("effort") or None,
            "folder": file.parent,
        }
        return build(Skill, settings, place_of=keys.place_of)


class _Keys:
    """Frontmatter, in which `allowed-tools`, `allowed_tools` and `allowedTools` are one key.

    The format leaves `metadata` for a client's own keys, so ours may stand there too.
    """

    _IN_METADATA = ("when-to-use", "lease-turns", "effort")

    def __init__(self, frontmatter: dict[str, Any]) -> None:
        self._entries: dict[str, tuple[str, Any]] = {}
        for key, value in frontmatter.items():
            self._add(_plain(key), key, value)
        metadata = self.get("metadata")
        for key, value in metadata.items() if isinstance(metadata, dict) else ():
            if _plain(key) in self._IN_METADATA or _is_typo_of(_plain(key), "lease-turns"):
                self._add(_plain(key), f"metadata.{key}", value)

    def get(self, key: str) -> Any:
        return self._entries[key][1] if key in self._entries else None

    def text(self, key: str) -> str:
        value = self.get(key)
        if not isinstance(value, str | None):
            raise ValueError(f"{self.place_of(key)} must be text. Put quotes around it.")
        return (value or "").strip()

    def place_of(self, key: str) -> str:
        return self._entries[_plain(key)][0] if _plain(key) in self._entries else key

    def check_spelling(self) -> None:
        for wanted in (key for key in _GUARDED if key not in self._entries):
            for key, (place, _) in self._entries.items():
                if _is_typo_of(key, wanted):
                    raise ValueError(f"{place} is not known. Did you mean {wanted!r}?")

    def _add(self, key: str, place: str, value: object) -> None:
        if key in self._entries:
            raise ValueError(f"{self.place_of(key)} is given again as {place}. Remove one.")
        self._entries[key] = place, value


def _plain(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_ ]", "-", key.strip()).lower()


def _is_typo_of(key: str, wanted: str) -> bool:
    return key not in _LOOK_ALIKES and bool(get_close_matches(key[:100], [wanted], cutoff=0.85))


def _number(text: str) -> object:
    """The values of `metadata` are all text. What is no number is left for `Skill` to refuse."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text or None


def _tool_names(entries: Any) -> Any:
    """`Bash(git:*)` names Bash. A wildcard cannot be listed, so with one nothing is narrowed."""
    entries = [entries] if isinstance(entries, str) else entries or []
    if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
        return entries
    names = re.findall(r"[^\s,]+", _ARGUMENTS.sub(" ", " ".join(entries)))
    return () if any("*" in name for name in names) else tuple(dict.fromkeys(names))
