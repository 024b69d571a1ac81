import json
import subprocess
import sys

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from greenroom.effects._documents import read_document
from greenroom.effects._documents.yaml_syntax import parse_yaml

SOURCES = {
    "a.json": '{\n"name": "café", // a remark\n"sizes": [1, 2.5,],\n"on": true}\n',
    "a.toml": 'name = "café"\nsizes = [1, 2.5]\non = true\n',
    "a.yaml": "name: café\nsizes: [1, 2.5]\non: true\n",
    "A.YML": "---\nname: 'café'\nsizes:\n- 1\n- 2.5\non: True\n---\n",
}


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_document(tmp_path / name)

    return read


@pytest.mark.parametrize("name", SOURCES)
def test_it_reads_the_same_however_it_was_saved(read, name):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"):
        for line_end in ("\n", "\r\n", "\r"):
            data = SOURCES[name].replace("\n", line_end).encode(encoding)
            assert read(name, data) == {"name": "café", "sizes": [1, 2.5], "on": True}


def test_yaml_does_not_guess(read):
    text = "1: [no, off, 12:30, 2024-01-02, '7', 010, !!str 8, .inf, ~, 1e3]"
    values = ["no", "off", "12:30", "2024-01-02", "7", 10, "8", ".inf", None, 1000.0]
    assert read("a.yaml", text) == {"1": values}


def test_yaml_aliases_and_merges(read):
    text = "a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}\nd: *a"
    document = read("a.yaml", text)
    assert (document["c"], document["d"]) == ({"x": 1, "y": 3, "z": 2}, {"x": 1, "y": 1})


ALIASES = "n0: &n0 x\n" + "".join(f"n{i + 1}: &n{i + 1} [*n{i}, *n{i}]\n" for i in range(40))
MISTAKES = [
    ("a.json", '{"a": 1, "a": 1}', "'a' is given twice"),
    ("a.toml", "a = 1\na = 2", "line 2.*given twice|end of document.*given twice"),
    ("a.yaml", "a: 1\n'a': 2", "line 2 has the key 'a', which is given twice"),
    ("a.json", '{\n"a": }', "line 2, column 6"),
    ("a.json", '{"a": NaN}', "NaN"),
    ("a.toml", "a = deny\n", "line 1.*quotes"),
    ("a.toml", "a = 1\nb =\u00a02\n", "Line 2 has a no-break space"),
    ("a.json", "{\u201ca\u201d: 1}", "Line 1 has a left double quotation mark"),
    ("a.yaml", "a:\n\tb: 1", "line 2.*Indent with spaces"),
    ("a.yaml", "a: \x1b", "control character"),
    ("a.yaml", "a: !!python/object:os.getcwd {}", "line 1 has the tag"),
    ("a.yaml", "a: &a [*a]", "no whole anchor"),
    ("a.yaml", "a: {{b}}", "key that is not text"),
    ("a.yaml", "<<: 1", "not a mapping"),
    ("a.yaml", "a: 1\n---\nb: 2", "line 2 starts a second document"),
    ("a.yaml", ALIASES, "aliases repeat over 1,000,000"),
    ("a.yaml", "- " * 100_000, "nested too deeply"),
    ("a.json", "[" * 100_000, "nested too deeply"),
    ("a.json", "[" * 65 + "]" * 65, "nested too deeply"),
    ("a.toml", "a = " + "[" * 100_000, "nested too deeply"),
    ("a.toml", "a." * 100_000 + "a = 1", "nested too deeply"),
    ("a.toml", "b = {" + "a." * 100_000 + "a = 1}", "nested too deeply"),
    ("a.json", " " * (8 * 1024 * 1024 + 1), "more than 8,388,608 bytes"),
    ("a.toml", "\na = 'é'".encode("latin-1"), "line 2. Save it as UTF-8"),
    ("a.toml", " \n", "empty"),
    ("a.yaml", "```yaml\na: 1\n```", "Markdown fence"),
    ("a.txt", "a", r"\.json, \.toml"),
]


@pytest.mark.parametrize(("name", "content", "fault"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_names_the_file_and_the_cause(read, name, content, fault):
    with pytest.raises(ValueError, match=f"{name}: .*({fault})"):
        read(name, content)


WORDS = st.text("ab:#- '\"\né", max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(VALUES)
def test_yaml_reads_what_others_write(value):
    assert parse_yaml(yaml.safe_dump(value)) == parse_yaml(json.dumps(value)) == value


def test_yaml_is_loaded_only_when_it_is_needed():
    script = "import sys, greenroom.effects._skills; sys.exit('yaml' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
