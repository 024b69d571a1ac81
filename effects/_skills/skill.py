"""A skill, as the host states it."""

import os
import re
from pathlib import Path

from attrs import field, frozen

from greenroom.effects._documents import StrPath
from greenroom.effects._executors.errors import failure
from greenroom.effects._skills.bundle import list_files, read_file
from greenroom.effects._tool_names import TOOL_NAME
from greenroom.kernel._values import checks

_NAME = re.compile(r"\w([\w .:-]{0,62}\w)?")


def _are_tool_names(names: object) -> bool:
    return (
        isinstance(names, tuple)
        and len(names) <= 1000
        and all(isinstance(name, str) and TOOL_NAME.fullmatch(name) for name in names)
    )


def _real_folder(path: StrPath | None) -> Path | None:
    if path is None:
        return None
    if not (isinstance(path, str | os.PathLike) and os.path.isdir(os.path.expanduser(path))):
        raise ValueError(f"Skill(folder={path!r}): give a folder that exists.")
    return Path(path).expanduser().resolve()


@frozen
class Skill:
    """Instructions that a model loads by `name`. Until then it sees only the `description`.

    Args:
        when_to_use: Shown after the description.
        allowed_tools: The names of the tools to keep to while it is active. It grants none.
        lease_turns: How many turns it stays active, if not for the rest of the session.
        effort: A word on how much work it is, such as "high". It is for the host, and sets nothing.
        folder: Where its bundled files lie. Their paths are listed at once, in `files`.
    """

    name: str = field(
        validator=checks.satisfies(
            lambda name: isinstance(name, str) and bool(_NAME.fullmatch(name)),
            "1 to 64 letters, digits and hyphens, as in 'pdf-forms'",
        )
    )
    description: str = field(validator=checks.text(4096))
    instructions: str = field(validator=checks.text(500_000, blank=True), repr=False)
    when_to_use: str = field(default="", kw_only=True, validator=checks.text(4096, blank=True))
    allowed_tools: tuple[str, ...] = field(
        default=(),
        kw_only=True,
        converter=checks.listed,
        validator=checks.satisfies(_are_tool_names, "a list of tools' names"),
    )
    lease_turns: int | None = field(
        default=None, kw_only=True, validator=checks.whole(1, optional=True)
    )
    effort: str | None = field(default=None, kw_only=True, validator=checks.text(32, optional=True))
    folder: Path | None = field(default=None, kw_only=True, converter=_real_folder)
    files: tuple[str, ...] = field(init=False, repr=False)

    @files.default
    def _list_files(self) -> tuple[str, ...]:
        return () if self.folder is None else list_files(self.folder)

    def read(self, path: str) -> str:
        """The text of a bundled file, such as "references/forms.md".

        This blocks. It raises `ToolError` for anything but a text file inside the folder.
        """
        if self.folder is None:
            raise failure(f"The skill {self.name!r} has no files.")
        return read_file(self.folder, path, listed=self.files)
