"""Makes a worktree whose start is a commit of the parent's files as they are now."""

from pathlib import Path

from attrs import evolve

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.files.stopping import call_stoppable
from greenroom.effects._executors.git.repository import Repository
from greenroom.effects._executors.git.worktrees.home import Home
from greenroom.effects._executors.git.worktrees.plumbing import Plumbing, isolate
from greenroom.effects._executors.git.worktrees.staging import stage
from greenroom.effects._host import Host

_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Greenroom"), ("EMAIL", ""))
}


async def create(
    home: Home, repository: Repository, folder: Path, program: Path, host: Host
) -> None:
    """Of the repository, only objects and the worktree's entry are written."""
    # Under the parent's own config, only questions whose answers run no hook or filter.
    parent = Plumbing(program=program, git_dir=repository.git_dir, tree=repository.tree, host=host)
    object_format = await parent.line("rev-parse", "--show-object-format")
    head = await parent.line("rev-parse", "--quiet", "--verify", "HEAD")
    tracked = await parent.run("ls-files", "-z", "--cached")

    store = repository.common
    tree = await call_stoppable(host, lambda _: home.begin(store, folder))
    git = evolve(parent, git_dir=home.git_dir)
    has_reftable = await host.call_blocking((store / "reftable").is_dir)
    formats = {
        "GIT_DEFAULT_HASH": object_format,
        "GIT_DEFAULT_REF_FORMAT": "reftable" if has_reftable else "files",
    }
    await git.run("init", "--quiet", "--template=", env=formats)
    await call_stoppable(host, lambda _: isolate(home.git_dir, store))
    if folder.parts and await git.line("check-ignore", "--", f"./{folder}"):
        raise failure(
            "The workspace's git repository ignores its folder, so no change there could be told."
            " Run `git init` in the folder."
        )

    into_store = {"GIT_OBJECT_DIRECTORY": str(store / "objects")}
    await stage(git, tracked, under=folder, env=into_store)
    files = await git.line("write-tree", env=into_store)
    lineage = ("-p", head) if head else ()
    start = await git.line(
        "commit-tree", *lineage, "-m", "Start a worktree", files, env=into_store | _AUTHOR
    )
    await git.run("update-ref", "--no-deref", "HEAD", start)
    await evolve(git, tree=tree).run("checkout-index", "--all", "--index")
    await call_stoppable(host, lambda _: home.register(tree))
