import hashlib
import json
import re

import pytest

from greenroom.effects import ReadFile


async def test_a_read_gives_the_text_and_its_version(folder):
    folder.fill({"a.txt": "one\ntwo\n"})
    result = await folder.perform(ReadFile("a.txt"))
    version = hashlib.sha256(b"one\ntwo\n").hexdigest()
    assert result.text == f"[a.txt: lines 1-2 of 2; version {version}]\none\ntwo\n"
    assert json.loads(result.attachments.metadata_json) == {
        "path": "a.txt",
        "version": version,
        "bytes": 8,
        "modified": (folder / "a.txt").stat().st_mtime,
        "encoding": "utf-8",
        "lines": 2,
        "truncated": False,
    }


async def test_lines_can_be_picked_from_a_large_file(folder):
    folder.fill({"log": "".join(f"line {n}\r\n" for n in range(1, 200_001))})
    result = await folder.perform(ReadFile("log", start_line=150_000, max_lines=2))
    assert "lines 150000-150001 of 200000" in result.text
    assert result.text.endswith("start_line=150002]\nline 150000\nline 150001\n")


@pytest.mark.parametrize(
    ("text", "output_bytes"),
    [
        ("".join(f"{n} é€😀\n" for n in range(30_000)), 65536),
        ("short\n" + "€😀x" * 70_000 + "\n\nend", 65536),
        ("é" * 900 + "\n" + "word\n" * 300, 512),
    ],
    ids=["many lines", "a long line", "a small outlet"],
)
async def test_following_the_headings_gives_the_whole_file(folder, text, output_bytes):
    folder.fill({"a.txt": text})
    parts, place = [], {"start_line": 1}
    while place:
        result = await folder.perform(ReadFile("a.txt", **place), output_bytes=output_bytes)
        heading, _, part = result.text.partition("\n")
        assert len(result.text.encode()) <= 50_000
        parts.append(part)
        place = {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", heading)}
    assert "".join(parts) == text and len(parts) > 2


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0", b"\xff\xd8\x01\x02", b"\xff\xfe\0\xd8"])
async def test_a_binary_file_gives_only_metadata(folder, data):
    folder.fill({"blob": data})
    result = await folder.perform(ReadFile("blob"))
    version = hashlib.sha256(data).hexdigest()
    assert result.text == f"[blob: binary, {len(data)} bytes; version {version}]"


async def test_a_file_that_ends_inside_a_character_is_still_text(folder):
    folder.fill({"log": "déjà vu €".encode()[:-2], "empty": ""})
    assert await folder.body(ReadFile("log")) == "déjà vu \ufffd"
    assert "[empty: empty;" in (await folder.perform(ReadFile("empty"))).text


async def test_a_cut_leaves_no_part_of_a_secret(folder):
    folder.fill({"env": "KEY=hunter2-hunter2"})
    request = ReadFile("env", max_bytes=12)
    assert await folder.body(request, redact=["hunter2-hunter2"]) == "KEY=[REDACTED]"


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        (ReadFile("missing"), "does not exist"),
        (ReadFile(""), "is a folder"),
        (ReadFile("a.txt/b"), "a file where a folder should be"),
        (ReadFile("a.txt", start_line=3), "has 2 lines"),
        (ReadFile("x" * 300), "too long"),
        (ReadFile("huge"), "At most 1073741824"),
    ],
)
async def test_a_failure_says_why(folder, request_, reason):
    folder.fill({"a.txt": "one\ntwo\n"})
    with (folder / "huge").open("wb") as sparse:
        sparse.truncate(2**31)
    result = await folder.perform(request_)
    assert result.error.code == "effect_failed"
    assert reason in result.text and str(folder.path) not in result.text
