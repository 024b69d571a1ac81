import os
import re

import pytest

from greenroom import Skill, ToolError, load_skills

FORMS = """\
---
name: pdf-forms
description: >
  Fills in forms
  for the café.
license: MIT
compatibility: Needs git
allowed-tools: Bash(git add:*) Bash(jq:*) read_file
when_to_use: A form is attached.
effort: high
argument-hint: [file]
hooks: {Stop: [{command: "true"}]}
metadata:
  version: 1.0
  lease-turns: "5"
---

# Forms

---
Go field by field.
"""


@pytest.fixture
def write(tmp_path):
    def write(path, content):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return (tmp_path / path).parent

    return write


@pytest.fixture
def load(write):
    return lambda keys: load_skills(write("one/SKILL.md", f"---\n{keys}\n---\nBody"))[0]


@pytest.mark.parametrize(
    "saved",
    [
        FORMS,
        FORMS.replace("\n", "\r\n").encode("utf-8-sig"),
        FORMS.replace("\n", "\r\n").encode("utf-16"),
        "\n" + FORMS.replace("---\nname: ", "--- \nname:\u00a0"),
    ],
    ids=["plain", "windows", "utf-16", "pasted"],
)
def test_a_skill_is_read_however_it_was_saved(write, saved):
    folder = write("pdf-forms/SKILL.md", saved)
    assert load_skills(folder) == [
        Skill(
            "pdf-forms",
            "Fills in forms for the café.",
            "# Forms\n\n---\nGo field by field.",
            when_to_use="A form is attached.",
            allowed_tools=["Bash", "read_file"],
            lease_turns=5,
            effort="high",
            folder=folder,
        )
    ]


def test_a_folder_of_skills(write, tmp_path):
    write("z/SKILL.md", "---\nname: 2048\ndescription: no\n---")
    write("unnamed/skill.md", "---\ndescription: A\n---")
    write("manual/SKILL.md", "---\ndescription: A\ndisable-model-invocation: true\n---")
    write(".trash/SKILL.md", "broken")
    write("shared/notes.md", "no skill")
    write("README.md", "no skill")
    found = [(skill.name, skill.description) for skill in load_skills(tmp_path)]
    assert found == [("2048", "no"), ("unnamed", "A")]

    write("twin/SKILL.md", "---\nname: unnamed\ndescription: B\n---")
    with pytest.raises(ValueError, match=r"unnamed/skill.md: name is 'unnamed'.*twin/SKILL.md"):
        load_skills(tmp_path)
    with pytest.raises(ValueError, match="holds no skill"):
        load_skills(tmp_path / "shared")
    with pytest.raises(ValueError, match=r"rename it to SKILL\.md"):
        load_skills(write("notepad/SKILL.md.txt", FORMS))
    with pytest.raises(FileNotFoundError):
        load_skills(tmp_path / "missing")


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("allowed-tools: Read, Grep,Glob", ("Read", "Grep", "Glob")),
        ("allowed-tools: Bash(git commit -m: *), Bash(echo (a, b)) Read", ("Bash", "Read")),
        ("allowed-tools: [Read, Bash(git:*)]", ("Read", "Bash")),
        ("allowedTools:\n  - files.read\n  - Bash(npm run:*)", ("files.read", "Bash")),
        ("allowed_tools: Read mcp__db__*", ()),
        ("allowed-tools: *", ()),
        ("allowed-tools:", ()),
        ("disallowed-tools: Bash", ()),
    ],
)
def test_allowed_tools_become_plain_names(load, line, names):
    assert load(f"description: A\n{line}").allowed_tools == names


def test_text_that_is_not_quite_yaml(load):
    skill = load("description: Use when: it's 'late'\nargument-hint: [a] [b]\nlease-turns: 2")
    assert (skill.description, skill.lease_turns) == ("Use when: it's 'late'", 2)


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ("name: a", "description is missing"),
        ("descripton: A", "descripton is not known. Did you mean 'description'?"),
        ("description: [A]", "description must be text. Put quotes"),
        (f"description: {'a' * 4097}", "description is 'aaa"),
        ("description: A\nname: a/b", "name is 'a/b'. Give 1 to 64 letters"),
        (
            "description: A\ndescription: B",
            "line 3 has the key 'description', which is given twice",
        ),
        ("description: A\nalowed-tools: B", "alowed-tools is not known. Did you mean"),
        ("description: A\nallowed-tools: B\nallowed_tools: C", "allowed-tools is given again"),
        ("description: A\nallowed-tools: Bash(git", "allowed-tools is ('Bash(git',). Give a list"),
        ("description: A\nallowed-tools: {Read: yes}", "allowed-tools is {'Read': 'yes'}."),
        ("description: A\nmetadata: {lease_turns: 0}", "metadata.lease_turns is 0. Give a whole"),
        ("description: A\nmetadata: {lease-turn: 2}", "metadata.lease-turn is not known"),
        ("description: A\nmetadata:\n\ta: b", "line 4, column 1 is not valid YAML"),
        ("description: A\0", "it holds a control character"),
        ("Just words", "its frontmatter must be lines of `key: value`"),
        ("a: b\n" * 20_000, "its frontmatter has over 65,536 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_names_the_file_and_the_key(load, keys, error):
    with pytest.raises(ValueError, match=re.escape(f"one/SKILL.md: {error}")):
        load(keys)


@pytest.mark.parametrize(
    ("text", "error"),
    [("# Title", "must start with a line of `---`"), ("---\nname: a", "does not end")],
)
def test_frontmatter_is_needed(write, text, error):
    with pytest.raises(ValueError, match=error):
        load_skills(write("one/SKILL.md", text))


@pytest.mark.parametrize(
    "setting",
    [
        {"name": "two\nlines"},
        {"description": " "},
        {"instructions": None},
        {"allowed_tools": "read_file"},
        {"lease_turns": True},
        {"folder": "no-such-folder"},
    ],
)
def test_a_skill_made_in_code_is_checked(setting):
    with pytest.raises(ValueError, match=rf"Skill\({next(iter(setting))}=.*give"):
        Skill(**{"name": "a", "description": "b", "instructions": "c"} | setting)


def test_bundled_files_are_listed_and_read(write):
    folder = write("one/SKILL.md", FORMS)
    write("one/references/fields.md", "Né\r\n".encode("utf-16"))
    write("one/scripts/__pycache__/a.pyc", "")
    (folder / "short.md").symlink_to("references/fields.md")
    (skill,) = load_skills(folder)
    assert skill.files == ("short.md", "references/fields.md")
    assert skill.read("./references/fields.md") == skill.read("short.md") == "Né\n"
    with pytest.raises(ToolError, match=r"Did you mean 'references/fields\.md'"):
        skill.read("reference/fields.md")
    with pytest.raises(ToolError, match="has no files"):
        Skill("a", "b", "c").read("short.md")

    for number in range(250):
        write(f"one/assets/{number}", "")
    assert len(load_skills(folder)[0].files) == 200


def test_only_text_inside_the_folder_is_read(write, tmp_path):
    folder = write("one/SKILL.md", FORMS)
    write("secret", "private")
    write("one/.env", "private")
    (folder / "out").symlink_to(tmp_path / "secret")
    (folder / "up").symlink_to(tmp_path)
    (folder / "loop").symlink_to("loop")
    os.mkfifo(folder / "pipe")
    (skill,) = load_skills(folder)
    assert skill.files == ()
    paths = ["../secret", str(tmp_path / "secret"), "out", "up/secret", ".env", "loop", "pipe"]
    for path in [*paths, "", "a\0", "x" * 10_000]:
        with pytest.raises(ToolError, match="has no file") as refusal:
            skill.read(path)
        assert str(folder) not in str(refusal.value)

    write("one/image.png", b"\x89PNG\r\n\x1a\n\0")
    write("one/huge", "x" * (1024 * 1024 + 1))
    with pytest.raises(ToolError, match="not Unicode text"):
        skill.read("image.png")
    with pytest.raises(ToolError, match="more than 1,048,576 bytes"):
        skill.read("huge")
