import json
import os
import random
import subprocess

import pytest

from greenroom.effects import Search

TREE = {
    "b.py": "import a\n",
    "src/a.py": "one\ntwo Needle\nthree needle needle\nfour\nfive\n",
    "src/deep/c.md": "a.c needle\n",
    "build/out": "needle\n",
    "blob": b"needle\0",
    ".env": "needle\n",
    ".gitignore": "build/\n",
    ".git/config": "needle\n",
}


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (Search(), "b.py blob src/ src/a.py src/deep/ src/deep/c.md"),
        (Search(depth=1), "b.py blob src/"),
        (Search(path="src", depth=1), "src/a.py src/deep/"),
        (Search(depth=1, include_hidden=True), ".env .gitignore b.py blob src/"),
        (Search(depth=1, include_ignored=True), "b.py blob build/ src/"),
        (Search(path="build"), "build/out"),
        (Search(path="b.py"), "b.py"),
        (Search(glob="*.py"), "b.py src/a.py"),
        (Search(glob="src/*"), "src/a.py src/deep/"),
        (Search(glob="!src"), "b.py blob"),
        (Search(path="src", glob="deep/*.md"), "src/deep/c.md"),
        (Search(path="src", glob="src/**/*.md"), "src/deep/c.md"),
    ],
)
async def test_listing(folder, request_, expected):
    folder.fill(TREE)
    assert (await folder.body(request_)).split() == expected.split()


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (Search("needle"), ["src/a.py:3:7:three needle needle", "src/deep/c.md:1:5:a.c needle"]),
        (Search("."), ["src/deep/c.md:1:2:a.c needle"]),
        (Search("O N", ignore_case=True), ["src/a.py:2:3:two Needle"]),
        (Search(r"^f\w+r$", regex=True), ["src/a.py:4:1:four"]),
        (Search(r"one\s+two|^$", regex=True), []),
        (Search("needle", path=".env"), [".env:1:1:needle"]),
        (Search("needle", glob="*.md"), ["src/deep/c.md:1:5:a.c needle"]),
        (
            Search("^(one|four|five)", regex=True, context_lines=1),
            [
                "src/a.py:1:1:one",
                "src/a.py-2-two Needle",
                "src/a.py-3-three needle needle",
                "src/a.py:4:1:four",
                "src/a.py:5:1:five",
            ],
        ),
    ],
)
async def test_searching(folder, request_, expected):
    folder.fill(TREE)
    assert (await folder.body(request_)).splitlines() == expected


@pytest.mark.parametrize(("most", "truncated"), [(2, True), (3, False)])
@pytest.mark.parametrize("query", [None, "x"])
async def test_a_result_says_whether_there_is_more(folder, query, most, truncated):
    folder.fill({"a": "x", "b": "x", "c": "x"})
    result = await folder.perform(Search(query, max_results=most))
    assert result.text.count("\n") == most
    assert ("there are more" in result.text) == truncated
    assert json.loads(result.attachments.metadata_json)["truncated"] == truncated


async def test_matches_are_found_far_into_long_files_and_lines(folder):
    folder.fill({"lines": "hay\n" * 100_000 + "needle", "wide": "é" * 16_383 + "needle" * 99})
    result = await folder.perform(Search("needle"))
    assert json.loads(result.attachments.metadata_json)["matches"] == [
        {"path": "lines", "line": 100_001, "column": 1},
        {"path": "wide", "line": 1, "column": 16_384},
    ]
    assert len(result.text) < 600
    assert await folder.body(Search("é$|^é{2}n", regex=True)) == ""


async def test_what_a_walk_could_not_cover_is_named(folder):
    folder.fill({"d/" * 101 + "a": "needle"})
    assert "(too deep)" in (await folder.perform(Search("needle"))).text


async def test_accents_are_found_however_they_are_encoded(folder):
    folder.fill({"a": "Zoe\u0308\nZo\xeb\nZoe\n"})
    assert await folder.body(Search("Zo\xeb")) == "a:1:1:Zoe\u0308\na:2:1:Zo\xeb"


async def test_odd_names_stay_on_one_line(folder):
    folder.fill({"a\nb": "x", ".gitignore": "*.o"})
    assert await folder.body(Search("x")) == "'a\\nb':1:1:x"


async def test_patterns_that_would_backtrack_for_ever_end(folder):
    folder.fill({"a" * 200: "a" * 5000 + "!", ".gitignore": "*a" * 30 + "b"})
    assert await folder.body(Search("^(a+)+$", regex=True)) == ""
    assert await folder.body(Search(glob="*a" * 30 + "b")) == ""


@pytest.mark.parametrize(
    ("query", "reason"),
    [("(a", "missing ): (a."), ("(?<=a)b", "no lookaround"), (r"\pL{100}", "too large")],
)
async def test_a_bad_expression_says_why(folder, query, reason):
    result = await folder.perform(Search(query, regex=True))
    assert result.error.code == "effect_failed" and reason in result.text


PATTERNS = [
    *["*", "**", "*/", "a", "a/", "/a", "/b/", "a/b", "a/*", "a/**", "**/b", "a/**/b", "a/**/"],
    *["**/", "*.log", "b*", "?.log", "[ab]", "[!a]", "/*"],
    *["x.log  ", "sp\\ ", "\\#c", "#c", "\\!", "é", "[", "a\\", "b/*/", "*/b", "/", "", "a\r"],
]


def git(folder, *arguments):
    isolated = {"PATH": os.environ["PATH"], "HOME": str(folder.path), "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "core.ignoreCase=false", *arguments]
    return subprocess.check_output(command, cwd=folder.path, env=isolated, text=True)


async def test_what_is_ignored_is_what_git_ignores(folder):
    git(folder, "init", "-q", "-b", "main")
    folders = ["", "a/", "b/", "a/b/", "b/c/"]
    folder.fill({up + name: "" for up in folders for name in ("x.log", "sp ", "#c", "!", "é")})
    folder.fill({"a/a": "", "a/b/b": "", "b/c/a": "", "b/b": ""})
    chance = random.Random(4)
    for _ in range(60):
        rules = {
            source: "\n".join(
                chance.choice(["", "", "!"]) + pattern
                for pattern in chance.sample(PATTERNS, chance.randrange(5))
            )
            for source in (".gitignore", "a/.gitignore", "b/c/.gitignore", ".git/info/exclude")
        }
        folder.fill(rules)
        listed = (await folder.body(Search(include_hidden=True))).splitlines()
        expected = git(folder, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
        assert {path for path in listed if path[-1] != "/"} == set(expected[:-1]), rules


async def test_outer_rules_bind_a_folder_but_not_a_repository(folder):
    folder.fill({".gitignore": "*.log", "a/b/x.log": "", "c/.git/HEAD": "", "c/x.log": ""})
    assert await folder.body(Search(path="a/b")) == ""
    assert await folder.body(Search(glob="*.log")) == "c/x.log"
