import json
import os

import pytest

from greenroom.effects import Git, Harness, Workspace, open_harness


async def ask(root, operation, **options):
    async with open_harness(Harness(executors=[Workspace(root)])) as harness:
        return await harness.perform(Git(operation, **options))


async def told(root, operation, **options):
    result = await ask(root, operation, **options)
    assert result.ok, result.text
    return result.text


async def test_the_four_readings(repository):
    repository.commit({"a": "one\n", "b": "two\n", "old": "moved\n"})
    repository.git("mv", "old", "new")
    repository.write({"a": "ONE\n", "b": "TWO\n", "fresh/c": ""})
    repository.git("add", "b")
    root, head = repository.path, f"On branch main, at {repository.git('rev-parse', 'HEAD')}"

    assert await told(root, "head") == head
    assert await told(root, "status") == f"{head}\n M a\nM  b\nR  old -> new\n?? fresh/c"
    assert await told(root, "changed_files") == "a\nb\nfresh/c\nnew"
    assert await told(root, "changed_files", staged=True) == "b\nnew"
    assert (await told(root, "diff")).endswith("--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+ONE\n")
    assert (await told(root, "diff", staged=True, paths=["b"])).endswith("-two\n+TWO\n")
    assert await told(root, "diff", paths=["fresh/"]) == "No changes."


async def test_a_repository_with_no_commit(repository):
    repository.write({"a": "one\n"})
    repository.git("add", "a")
    assert await told(repository.path, "status") == "On branch main, with no commit yet\nA  a"
    assert (await told(repository.path, "diff", staged=True)).endswith("+one\n")


async def test_odd_names_are_only_names(repository):
    names = ["--output=made", ":(top)a", "*", "two\nlines", 'a "b" c', "é"]
    repository.commit(dict.fromkeys(names, "old\n"))
    repository.write({name: f"new {number}\n" for number, name in enumerate(names)})
    result = await ask(repository.path, "changed_files")
    assert json.loads(result.attachments.metadata_json)["files"] == sorted(names)
    assert len(result.text.splitlines()) == len(names)
    for number, name in enumerate(names):
        patch = await told(repository.path, "diff", paths=[name])
        assert (patch.count("diff --git"), patch.splitlines()[-1]) == (1, f"+new {number}")


async def test_a_subfolder_shows_nothing_outside_itself(repository):
    repository.commit({"private/a": "private\n", "private/b": "moved\n", "app/c": "old\n"})
    repository.git("mv", "private/b", "app/b")
    repository.write({"private/a": "private too\n", "private/new": "", "app/c": "new\n"})
    root = repository.path / "app"
    (root / "link").symlink_to("../private")

    assert (await told(root, "status")).splitlines()[1:] == ["A  b", " M c", "?? link"]
    assert "--- a/c\n" in await told(root, "diff")
    for options in ({}, {"staged": True}, {"paths": [""]}, {"paths": ["link/a", "c"]}):
        assert "private" not in await told(root, "diff", **options)
    for path in ("../private", "/", str(repository.path)):
        assert (await ask(root, "diff", paths=[path])).error.code == "effect_denied"


async def test_a_linked_work_tree(repository):
    repository.commit({"a": "old\n"})
    repository.git("worktree", "add", "--detach", "../linked")
    root = repository.path.parent / "linked"
    (root / "a").write_text("new\n")
    commit = repository.git("rev-parse", "HEAD")
    assert await told(root, "status") == f"On no branch, at {commit}\n M a"


@pytest.mark.parametrize(
    ("pointer", "text"),
    [
        (".git", "gitdir: {}"),
        (".git/commondir", "{}"),
        (".git/objects/info/alternates", "{}/objects"),
    ],
)
async def test_a_writable_git_leads_only_where_the_host_allows(repository, tmp_path, pointer, text):
    repository.commit({"a": "private\n"})
    store, root = repository.path / ".git", tmp_path / "workspace"
    root.mkdir()
    if pointer != ".git":
        repository.git("init", str(root))
    (root / pointer).write_text(text.format(store))

    async def diff(**settings):
        workspace = Workspace(root, sandbox="workspace_write", writable_git=True, **settings)
        async with open_harness(Harness(executors=[workspace])) as harness:
            return await harness.perform(Git("diff"))

    refused = await diff()
    assert (refused.error.code, "readable=" in refused.text) == ("effect_denied", True)
    assert (await diff(readable=[store])).ok


async def test_the_repository_cannot_make_git_run_anything(repository, tmp_path):
    inner = type(repository)(repository.path / "inner")
    inner.commit({"a": "old\n", "same": "same\n"})
    repository.commit({"a": "old\n", "b": "old\n", "same": "same\n"})
    marker, program = tmp_path / "ran", repository.path / ".git/hooks/post-index-change"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\n: > {marker}\n")
    program.chmod(0o755)
    keys = "core.fsmonitor core.pager diff.external diff.x.command diff.x.textconv"
    for each, name in ((repository, "one"), (inner, "two")):
        for key in [*keys.split(), f"filter.{name}.clean", "filter.Other.name.process"]:
            each.git("config", key, str(program))
        each.git("config", f"filter.{name}.required", "true")
        each.write({".gitattributes": f"* diff=x filter={name}\nb filter=Other.name\n"})
        each.write({"a": "new\n", "b": "new\n"})
        os.utime(each.path / "same", (1, 1))
    repository.git("config", "core.worktree", str(tmp_path))
    index = (repository.path / ".git/index").read_bytes()

    assert await told(repository.path, "changed_files") == ".gitattributes\na\nb"
    patch = await told(repository.path, "diff")
    assert (patch.count("diff --git"), patch.count("+new")) == (2, 2)
    assert await told(repository.path, "diff", staged=True) == "No changes."
    assert not marker.exists()
    assert (repository.path / ".git/index").read_bytes() == index


async def test_a_partial_clone_fetches_nothing(repository, tmp_path):
    repository.commit({"a": "old\n"})
    blob = repository.git("rev-parse", "HEAD:a")
    (repository.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    repository.write({"a": "new\n"})
    repository.git("config", "remote.origin.url", str(tmp_path))
    repository.git("config", "remote.origin.promisor", "true")
    repository.git("config", "remote.origin.uploadpack", f": > {tmp_path}/ran; false")
    assert (await ask(repository.path, "diff")).error.code == "effect_failed"
    assert not (tmp_path / "ran").exists()


async def test_a_filter_that_cannot_be_turned_off_is_refused(repository):
    repository.git("config", "filter.a=b.clean", "cat")
    assert (await ask(repository.path, "status")).error.code == "effect_denied"


async def test_a_long_diff_is_cut(repository):
    repository.commit({"a": ""})
    repository.write({"a": "a line of text\n" * 50_000})
    result = await ask(repository.path, "diff")
    assert json.loads(result.attachments.metadata_json)["truncated"]
    assert len(result.attachments.display.content) == 256 * 1024


async def test_a_folder_that_only_looks_like_a_repository_is_none(repository):
    (repository.path / ".git").rename(repository.path.parent / "bare")
    result = await ask(repository.path.parent / "bare", "status")
    assert result.text == "effect failed: The workspace is not in a git repository."


@pytest.mark.parametrize("options", [{"operation": "push"}, {"operation": "diff", "paths": "a"}])
def test_a_bad_request_is_refused(options):
    with pytest.raises(ValueError, match=r"give one of|is a list"):
        Git(**options)
