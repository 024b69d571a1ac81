import hashlib
import json
import os
import subprocess

import pytest

from greenroom.effects import ApplyPatch, Artifact, FileChange, Hunk, WriteFile


def version(text):
    return hashlib.sha256(text.encode()).hexdigest()


def modify(path, old, new, **options):
    return FileChange(path, hunks=[Hunk(old, new)], **options)


async def test_a_write_makes_its_folders_and_reports_to_the_host(folder):
    result = await folder.perform(WriteFile("a/b/c.txt", "hi\n"))
    assert folder.snapshot() == {"a": None, "a/b": None, "a/b/c.txt": b"hi\n"}
    new = version("hi\n")
    assert result.text == f"a/b/c.txt: created; version {new}"
    attachments = result.attachments
    assert attachments.display.content == "--- /dev/null\n+++ b/a/b/c.txt\n@@ -0,0 +1,1 @@\n+hi\n"
    uri = (folder / "a/b/c.txt").as_uri()
    assert attachments.artifacts == (Artifact("a/b/c.txt", None, "text/plain", uri),)
    files = json.loads(attachments.metadata_json)["files"]
    assert files == [{"path": "a/b/c.txt", "outcome": "created", "version": new}]


async def test_a_write_syncs_the_file_before_it_is_named_and_the_folder_after(folder, monkeypatch):
    named = []
    monkeypatch.setattr(os, "fsync", lambda _: named.append((folder / "a").exists()))
    assert (await folder.perform(WriteFile("a", "x"))).ok
    assert named == [False, True]


async def test_a_patch_does_everything_in_order(folder):
    folder.fill({"a": "one\ntwo\n", "run.sh": "old\n", "blob": b"\0\1", "gone": "x", "w": b"\xe9"})
    (folder / "run.sh").chmod(0o755)
    changes = [
        FileChange("a", hunks=[Hunk("one", "three"), Hunk("three\n", "")]),
        modify("a", "two", "2", expected_version=version("one\ntwo\n")),
        FileChange("run.sh", "rename", to="bin/run", hunks=[Hunk("old", "new")]),
        FileChange("blob", "rename", to="run.sh"),
        FileChange("gone", "delete"),
        FileChange("w", "delete"),
        FileChange("w", "create", content="é"),
    ]
    before = folder.snapshot()
    dry = await folder.perform(ApplyPatch(changes, dry_run=True))
    assert dry.ok and not dry.attachments.artifacts and folder.snapshot() == before
    result = await folder.perform(ApplyPatch(changes))
    assert result.attachments.display == dry.attachments.display
    after = {"a": b"2\n", "bin": None, "bin/run": b"new\n", "run.sh": b"\0\1", "w": "é".encode()}
    assert folder.snapshot() == after
    assert (folder / "bin/run").stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (modify("b", "x = 1", "y"), "more than once, at lines 2, 4"),
        (modify("b", "aa", "y"), "more than once, at lines 5, 5"),
        (modify("b", "def f():\n\tx = 1", "y"), "line 1 differs from it only in spaces or tabs"),
        (modify("b", "def g():\n    x = 2", "y"), "line 4 of the file, which is '    x = 1'"),
        (modify("b", "cafe\u0301", "y"), "how accents are encoded: 'aaa caf\\xe9'"),
        (modify("b", "def h():", "def g():"), "already at line 3"),
        (modify("b", "nowhere", "y"), "Even its first line"),
        (modify("b", "g()", "y", expected_version="0" * 64), "0" * 64 + ", and its version is"),
        (modify("missing", "a", "b"), "does not exist"),
        (modify("blob", "a", "b"), "is binary"),
        (FileChange("b", "create", content=""), "already exists"),
        (FileChange("b", "rename", to="a"), "already exists"),
        (FileChange("b/c", "create", content=""), "a file where a folder should be"),
        (FileChange("new", "create", content=""), "both a file and a folder"),
    ],
)
async def test_a_conflict_says_why_and_changes_nothing(folder, change, reason):
    source = "def f():\n    x = 1\ndef g():\n    x = 1\naaa café\n"
    folder.fill({"a": "a\n", "b": source, "blob": b"a\0"})
    before = folder.snapshot()
    changes = [modify("a", "a", "b"), FileChange("new/c", "create", content=""), change]
    result = await folder.perform(ApplyPatch(changes))
    assert result.error.code == "effect_failed" and reason in result.text
    assert folder.snapshot() == before


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        (WriteFile("a", "x", overwrite=False), "already exists"),
        (WriteFile("b", "x", create=False), "does not exist"),
        (WriteFile("a", "x", expected_version=version("b")), version("a")),
        (WriteFile("b", "x", expected_version=version("b")), "does not exist"),
    ],
)
async def test_a_write_heeds_its_conditions(folder, request_, reason):
    folder.fill({"a": "a"})
    result = await folder.perform(request_)
    assert result.error.code == "effect_failed" and reason in result.text
    assert folder.snapshot() == {"a": b"a"}


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
async def test_a_read_only_file_is_not_replaced(folder):
    folder.fill({"a": "a"})
    (folder / "a").chmod(0o444)
    assert "is read-only" in (await folder.perform(WriteFile("a", "b"))).text


async def test_a_file_too_large_to_edit_can_still_be_moved(folder):
    with (folder / "big").open("wb") as sparse:
        sparse.truncate(17 * 2**20)
    assert "too large to edit" in (await folder.perform(WriteFile("big", ""))).text
    rename = FileChange("big", "rename", to="moved", expected_version=version("\0" * 17 * 2**20))
    assert (await folder.perform(ApplyPatch([rename]))).ok
    assert (folder / "moved").stat().st_size == 17 * 2**20


async def test_the_display_is_a_diff_that_git_can_apply(folder):
    # Repetitive lines are the worst case for a diff.
    old = "".join(f"{n * n % 151}\n" for n in range(20_000)) + "end"
    new = old.replace("\n0\n", "\nzero\n") + "s"
    folder.fill({"a": old})
    result = await folder.perform(WriteFile("a", new), display_bytes=2**21)
    folder.fill({"a": old, "diff": result.attachments.display.content})
    git_apply(folder)
    assert (folder / "a").read_text() == new


def git_apply(folder):
    subprocess.run(["git", "init", "-q"], cwd=folder.path, check=True)
    subprocess.run(["git", "apply", "diff"], cwd=folder.path, check=True)


async def test_a_diff_holds_no_secret(folder):
    result = await folder.perform(WriteFile("key", "top\nsecret\n"), redact=["top\nsecret"])
    assert result.attachments.display.content.endswith("@@\n+[REDACTED]\n")
