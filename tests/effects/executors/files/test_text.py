import codecs
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greenroom.effects import ApplyPatch, FileChange, Hunk, ReadFile, Search, WriteFile
from greenroom.effects._executors.files.text.hunks import with_hunk
from greenroom.effects._executors.files.text.lines import as_shown, rewritten

ENCODINGS = {
    "utf-8": b"",
    "utf_8": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "cp1252": b"",
    "latin-1": b"",
}
STYLES = [
    ("\n", "\n", "\n", "\n"),
    ("\r\n", "\r\n", "\r\n", "\r\n"),
    ("\r", "\r", "\r", "\r"),
    ("\r\n", "\n", "\r", "\r\n"),
    ("\r\n", "\r\n", "\r\n", ""),
]


def patch(*texts):
    return ApplyPatch([FileChange("a.txt", hunks=[Hunk(*texts)])])


@pytest.mark.parametrize("ends", STYLES, ids=ascii)
@pytest.mark.parametrize("codec", ENCODINGS)
async def test_a_file_keeps_its_form(folder, codec, ends):
    def saved(*lines):
        text = "".join(line + end for line, end in zip(lines, ends, strict=True))
        return ENCODINGS[codec] + text.encode(codec)

    file = folder / "a.txt"
    file.write_bytes(saved("café", "naïve", "form\ffeed", "end"))
    file.chmod(0o751)
    shown = "café\nnaïve\nform\ffeed\nend" + ("\n" if ends[-1] else "")
    assert await folder.body(ReadFile("a.txt")) == shown
    assert await folder.body(Search("ïve$", regex=True)) == "a.txt:2:3:naïve"
    assert await folder.body(Search("^café", regex=True)) == "a.txt:1:1:café"

    assert (await folder.perform(patch("naïve\nform\ffeed\nend\n", "über\nform\ffeed\nfin\n"))).ok
    assert file.read_bytes() == saved("café", "über", "form\ffeed", "fin")
    assert (await folder.perform(WriteFile("a.txt", "café\nüber\nçà\nfin\n"))).ok
    assert file.read_bytes() == saved("café", "über", "çà", "fin")
    assert file.stat().st_mode & 0o777 == 0o751


@pytest.mark.parametrize(
    "line",
    [bytes(range(0x80, 0x100)), "привет".encode("cp1251"), "ééé".encode() + b"\xff"],
    ids=["every high byte", "another code page", "damaged utf-8"],
)
async def test_bytes_that_cannot_be_shown_are_kept(folder, line):
    folder.fill({"a.txt": line + b"\nold\n"})
    shown = await folder.body(ReadFile("a.txt"))
    assert (await folder.perform(patch(shown, shown.replace("old", "new")))).ok
    assert folder.snapshot() == {"a.txt": line + b"\nnew\n"}
    assert (await folder.perform(WriteFile("a.txt", shown))).ok
    assert folder.snapshot() == {"a.txt": line + b"\nold\n"}


@pytest.mark.parametrize("request_", [patch("€", "→"), WriteFile("a.txt", "→")])
async def test_text_that_the_encoding_cannot_hold_fails(folder, request_):
    folder.fill({"a.txt": "5 €".encode("cp1252")})
    result = await folder.perform(request_)
    assert "windows-1252, which cannot hold '→' (U+2192)" in result.text
    assert folder.snapshot() == {"a.txt": b"5 \x80"}


@pytest.mark.parametrize(
    ("before", "request_", "after"),
    [
        (b"a\r\nb\r\n", patch("a", "a\nnew"), b"a\r\nnew\r\nb\r\n"),
        (b"a\r\nb\r\n", patch("a\r\nb", "c\r\nd"), b"c\r\nd\r\n"),
        (b"a\r\nb", patch("b", "b\n"), b"a\r\nb\r\n"),
        (b"a\nb", patch("b\n", ""), b"a"),
        (b"a\nb\n", patch("b\n", "b"), b"a\nb"),
        (b"a\rb\n", patch("b", ""), b"a\r\r\n"),
        (b"", WriteFile("a.txt", "a\r\nb\n"), b"a\r\nb\n"),
        (b"\0\1", WriteFile("a.txt", "é\n"), "é\n".encode()),
        (b"\xef\xbb\xbfa\n", WriteFile("a.txt", "\ufeffb\n"), b"\xef\xbb\xbfb\n"),
        (b"a\nb\r\nc\r\n", WriteFile("a.txt", "new\na\nb\nc\n"), b"new\r\na\nb\r\nc\r\n"),
    ],
)
async def test_edges(folder, before, request_, after):
    folder.fill({"a.txt": before})
    assert (await folder.perform(request_)).ok
    assert folder.snapshot() == {"a.txt": after}


def texts(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=8).map("".join)


raw = texts("a", "b", "\n", "\r\n", "\r", "\udc81")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(raw, raw, raw, texts("a", "c", "\n"))
def test_a_hunk_changes_nothing_around_it(before, inside, after, new):
    old = f"<{inside}>"
    patched = with_hunk(before + old + after, Hunk(as_shown(old), f"({new})"))
    head, middle, tail = re.split("[()]", patched)
    assert (head, as_shown(middle), tail) == (before, new, after)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(raw)
def test_writing_back_what_was_read_changes_nothing(text):
    assert rewritten(text, as_shown(text)) == text
