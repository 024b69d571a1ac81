import os
import socket
from itertools import count

import pytest

from greenroom import ToolError
from greenroom.effects import ApplyPatch, FileChange, ReadFile, Search, WriteFile
from greenroom.effects._executors.files.paths import Root


def uses_of(path):
    return [
        ReadFile(path),
        Search(path=path),
        Search("treasure", path=path),
        *changes_of(path),
    ]


def changes_of(path):
    return [
        WriteFile(path, "x"),
        ApplyPatch([FileChange(path, "create", content="x")]),
        ApplyPatch([FileChange(path, "delete")]),
        ApplyPatch([FileChange(path, "rename", to="moved")]),
        ApplyPatch([FileChange("a.txt", "rename", to=path)]),
    ]


async def assert_all_denied(folder, requests, words=""):
    folder.fill({"a.txt": "a\n"})
    before = folder.snapshot()
    for request in requests:
        result = await folder.perform(request)
        assert result.error.code == "effect_denied", result.text
        assert words in result.text
    assert folder.snapshot() == before


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("../workspace-next-door/secret.txt", "relative to the workspace"),
        ("/a.txt", "relative to the workspace"),
        ("a\0", "holds a NUL"),
        ("\ud800", "no file name"),
        ("x/" * 3000, "longer than 4096"),
        ("./a.txt", "Write it as 'a.txt'"),
        ("src/../a.txt", "Write it as 'a.txt'"),
        ("src\\a.txt", "Write it as 'src/a.txt'"),
        ("src//a.txt", "Write it as 'src/a.txt'"),
        ("src/", "Write it as 'src'"),
        ("{root}/a.txt", "Write it as 'a.txt'"),
        (".", 'write ""'),
    ],
    ids=lambda text: ascii(text[:20]),
)
async def test_a_bad_path_is_refused_with_advice(folder, path, advice):
    await assert_all_denied(folder, uses_of(path.format(root=folder.path)), advice)


@pytest.mark.parametrize("path", ["file", "door", "door/secret.txt", "door/new/x", "dangling"])
async def test_no_link_leads_outside(folder, outside, path):
    (folder / "file").symlink_to(outside / "secret.txt")
    (folder / "door").symlink_to("../workspace-next-door")
    (folder / "dangling").symlink_to(outside / "new.txt")
    await assert_all_denied(folder, uses_of(path))
    assert await folder.body(Search("treasure")) == ""
    assert outside.snapshot() == {"secret.txt": b"treasure\n"}


@pytest.mark.parametrize("swapped", ["sub", "sub/secret.txt"])
@pytest.mark.parametrize(
    "request_", [ReadFile("sub/secret.txt"), Search("e"), WriteFile("sub/secret.txt", "x")]
)
async def test_a_link_swapped_in_at_any_moment_leads_nowhere(
    folder, outside, intercept, monkeypatch, request_, swapped
):
    def swap():
        (folder / swapped).rename(folder / "aside")
        (folder / swapped).symlink_to(outside / swapped[4:])

    for nth in count(1):
        folder.fill({"sub/secret.txt": "plain\n"})
        async with folder.open() as harness:
            calls = intercept("open", swap, nth)
            result = await harness.perform(request_)
            monkeypatch.undo()
        assert "treasure" not in repr(result)
        assert outside.snapshot() == {"secret.txt": b"treasure\n"}
        if len(calls) < nth:
            break
        (folder / swapped).unlink()
        (folder / "aside").rename(folder / swapped)
    assert result.ok and nth > 3


@pytest.mark.parametrize(
    ("symlinks", "follows", "lists"),
    [("follow_reads", True, True), ("no_follow", False, True), ("reject", False, False)],
)
async def test_links_inside_follow_the_setting(folder, symlinks, follows, lists):
    folder.fill({"real/a.txt": "hello\n"})
    (folder / "alias").symlink_to("real")
    (folder / "b.txt").symlink_to(folder / "real/a.txt")
    for request in (ReadFile("alias/a.txt"), ReadFile("b.txt"), Search("hello", path="alias")):
        result = await folder.perform(request, symlinks=symlinks)
        assert (result.ok, result.text.rstrip().endswith("hello")) == (follows, follows)
    links = ["alias (link)", "b.txt (link)"] if lists else []
    listing = await folder.body(Search(), symlinks=symlinks)
    assert listing.splitlines() == [*links, "real/", "real/a.txt"]


@pytest.mark.parametrize("path", ["alias/a.txt", "b.txt", "loop"])
async def test_nothing_is_changed_through_a_link(folder, path):
    folder.fill({"real/a.txt": "hello\n"})
    (folder / "alias").symlink_to("real")
    (folder / "b.txt").symlink_to("real/a.txt")
    (folder / "loop").symlink_to("loop")
    await assert_all_denied(folder, [*changes_of(path), ReadFile("loop")], "symbolic link")


async def test_a_hard_link_is_not_written_through(folder, outside):
    (folder / "twin").hardlink_to(outside / "secret.txt")
    assert (await folder.perform(WriteFile("twin", "x\n"))).ok
    assert outside.snapshot() == {"secret.txt": b"treasure\n"}


@pytest.mark.parametrize(
    "path",
    [".git/config", ".git", ".GiT/hooks/x", "a/b/.git/x", ".g\u200cit/x", ".git./x", "GIT~1/x"],
)
async def test_nothing_under_git_is_changed(folder, path):
    folder.fill({".git/config": "[core]\n"})
    await assert_all_denied(folder, changes_of(path), "git's own files")


async def test_a_git_folder_by_another_name_is_not_changed(folder):
    folder.fill({"store/HEAD": "", "store/objects/x": "", "store/refs/x": "", "store/config": ""})
    (folder / ".git").symlink_to("store")
    await assert_all_denied(folder, changes_of("store/config"), "git's own files")


async def test_a_git_folder_cannot_be_put_together(folder):
    pieces = [FileChange(path, "create", content="") for path in ("HEAD", "refs/x", "objects/x")]
    await assert_all_denied(folder, [ApplyPatch(pieces)], "git's own files")
    assert (await folder.perform(ApplyPatch(pieces[1:]))).ok
    await assert_all_denied(folder, [ApplyPatch(pieces[:1])], "git's own files")


async def test_names_that_only_resemble_git_can_be_written(folder):
    for path in (".gitignore", ".github/ci.yml", "a.git"):
        assert (await folder.perform(WriteFile(path, "x"))).ok


async def test_pipes_and_sockets_hang_nothing(folder, monkeypatch):
    os.mkfifo(folder / "pipe")
    os.mkfifo(folder / ".gitignore")
    monkeypatch.chdir(folder.path)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    for request in (*uses_of("pipe")[:-1], ReadFile("socket")):
        assert "Only regular files" in (await folder.perform(request)).text
    assert await folder.body(Search("x")) == ""
    assert await folder.body(Search()) == "pipe (special)\nsocket (special)"


async def test_a_pipe_swapped_in_hangs_nothing(folder, intercept):
    folder.fill({"a.txt": "a"})
    os.mkfifo(folder / "pipe")
    async with folder.open() as harness:
        intercept("open", lambda: (folder / "pipe").rename(folder / "a.txt"), nth=2)
        assert "Only regular files" in (await harness.perform(ReadFile("a.txt"))).text


def test_a_root_is_a_folder_and_finds_those_inside(folder, outside):
    folder.fill({"real/a.txt": ""})
    (folder / "alias").symlink_to("real")
    (folder / "door").symlink_to(outside.path)
    root = Root(folder.path)
    assert (root.directory(""), root.directory("alias")) == (folder.path, folder / "real")
    for path in ("door", "missing", "real/a.txt", ".."):
        with pytest.raises(ToolError):
            root.directory(path)
    for path in ("", folder / "missing", folder / "real/a.txt"):
        with pytest.raises(ValueError, match="is not a folder"):
            Root(path)
