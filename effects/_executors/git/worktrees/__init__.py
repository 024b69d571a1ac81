"""Git worktrees, in which sub-agents change files apart from their parent."""

from greenroom.effects._executors.git.worktrees.worktree import Worktree

__all__ = ["Worktree"]
