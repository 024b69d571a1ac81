"""Where a worktree lives, and the traces that it leaves in its repository.

The way to a workspace is repeated inside the home. So the child's folder is known before anyone
has looked for the top of the repository, which is one of the folders above it.
"""

import hashlib
import os
import shutil
from functools import cache
from pathlib import Path
from typing import Self

from attrs import frozen

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.files.paths import Root


@frozen
class Home:
    """The folder of one worktree. Its child works in `root`, and can reach nothing beside it.

    Two links, each made in one step, say how far it has got: `store` before the repository is
    touched, and `tree` once all is ready. The methods block.
    """

    path: Path
    root: Root

    @classmethod
    def of(cls, parent: Root, name: str) -> Self:
        """The same for the same folder and name, in any process."""
        state = os.environ.get("XDG_STATE_HOME", "")
        base = _real(state if os.path.isabs(state) else os.path.expanduser("~/.local/state"))
        key = hashlib.sha256(ascii((str(parent.path), name)).encode()).hexdigest()[:24]
        path = base / "greenroom/worktrees" / f"greenroom-{key}"
        return cls(path, parent.copied_to(path.joinpath("files", *parent.origin.parts[1:])))

    @property
    def git_dir(self) -> Path:
        """A repository of our own, whose HEAD is the worktree's start."""
        return self.path / "git"

    @property
    def kept(self) -> Path:
        """Where its files go if no patch can hold its changes."""
        return self.path.parent.with_name("kept") / self.path.name

    def tree(self) -> Path | None:
        """The top of the worktree, if it is ready."""
        link = self.path / "tree"
        return link.readlink() if link.is_dir() else None

    def entry(self) -> Path:
        """The worktree's own git folder, in its repository."""
        return (self.path / "store").readlink() / "worktrees" / self.path.name

    def begin(self, store: Path, folder: Path) -> Path:
        """Make an empty tree in which `root` is at `folder`, and return its top."""
        if len(folder.parts) >= len(self.root.origin.parts):
            raise failure("The workspace is not in a git repository.")
        if self.path.is_relative_to(self.root.origin):
            raise failure(
                "Worktrees would be kept inside the workspace. The host can set XDG_STATE_HOME to"
                " a folder outside it."
            )
        self.path.mkdir(mode=0o700, parents=True)
        (self.path / "store").symlink_to(store)
        self.root.path.mkdir(parents=True)
        return (self.root.path, *self.root.path.parents)[len(folder.parts)]

    def register(self, tree: Path) -> None:
        """Make `tree` a worktree, with the HEAD and the index of `git_dir`.

        `git worktree add` would obey the repository's config, and would let others see an entry
        that is half written.
        """
        entry, draft = self.entry(), self._draft()
        if entry.parent.is_symlink():
            raise failure("The repository's .git/worktrees is a link. Replace it with a folder.")
        (tree / ".git").write_bytes(b"gitdir: %s\n" % os.fsencode(entry))
        draft.mkdir()
        (draft / "gitdir").write_bytes(b"%s\n" % os.fsencode(tree / ".git"))
        (draft / "commondir").write_text("../..\n")
        for name in ("HEAD", "index"):
            # With its time, by which git knows which files may have changed unseen.
            shutil.copy2(self.git_dir / name, draft)
        if (self.git_dir / "reftable").is_dir():
            shutil.copytree(self.git_dir / "reftable", draft / "reftable")
        entry.parent.mkdir(exist_ok=True)
        draft.rename(entry)
        (self.path / "tree").symlink_to(tree)

    def remains(self) -> list[Path]:
        """What there is to remove, in an order that may be cut short anywhere."""
        has_store = (self.path / "store").is_symlink()
        traces = (self.entry(), self._draft()) if has_store else ()
        return [path for path in (self.path / "tree", *traces, self.path) if os.path.lexists(path)]

    def _draft(self) -> Path:
        return (self.path / "store").readlink() / self.path.name


@cache
def _real(folder: str) -> Path:
    return Path(os.path.realpath(folder))
