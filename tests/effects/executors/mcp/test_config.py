"""The files that users already have."""

import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.effects import Harness, Mcp, load_mcp_servers, open_harness

VS_CODE = """// Servers, with "quotes" in a comment
{
    "inputs": [{"id": "token", "type": "promptString"}],
    "servers": {
        /* On its own, */
        "my files": {"type": "stdio", "command": "npx", "args": ["a,]", "/*",], "gallery": true},
        "io.github/issues": {"type": "http", "url": "https://x.test/mcp",
                             "headers": {"Authorization": "Bearer ${input:token}"}},
        "off": {"command": "${UNSET}", "disabled": true},
    },
}
"""


def write(folder, servers):
    path = folder / "mcp.json"
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_an_editor_saves_it(tmp_path, encoding, newline):
    path = tmp_path / "mcp.json"
    path.write_text(VS_CODE, encoding, newline=newline)
    assert list(map(repr, load_mcp_servers(path, variables={"input:token": "t"}))) == [
        "McpServer('my_files', command=['npx', ...])",
        "McpServer('io.github_issues', url='https://x.test:443/...')",
    ]
    assert [server.name for server in load_mcp_servers(path, only=["my files"])] == ["my_files"]


async def test_a_loaded_server_runs_as_it_is_written(tmp_path, monkeypatch):
    monkeypatch.setenv("SET", "${EMPTY}")
    monkeypatch.setenv("EMPTY", "")
    program = "import os, sys; sys.exit(repr([*sys.argv[1:], os.environ['PORT'], os.getcwd()]))"
    words = ["${SET}", "${env:SET}", "${EMPTY:-a}", "${UNSET:-}", "$SET; ", "${workspaceFolder}", 1]
    entry = {"command": sys.executable, "args": ["-Sc", program, *words], "env": {"PORT": 80}}
    for folder in (".cursor", "work"):
        (tmp_path / folder).mkdir()
    path = write(tmp_path / ".cursor", {"a": {**entry, "cwd": "work", "disabledTools": ["b"]}})
    async with open_harness(Harness(executors=load_mcp_servers(path, approval="none"))) as harness:
        assert (await harness.perform(Mcp("a", "b"))).error.code == "effect_denied"
        result = await harness.perform(Mcp("a", "c"))
    expected = ["${EMPTY}", "${EMPTY}", "a", "", "$SET; ", str(tmp_path), "1", "80"]
    assert repr([*expected, str(tmp_path / "work")]) in result.text


@pytest.mark.parametrize(
    ("enabled", "needing_approval"), [(None, ["read", "write"]), (["read"], ["read"]), ([], [])]
)
async def test_only_the_enabled_tools_can_be_called(tmp_path, enabled, needing_approval):
    path = write(tmp_path, {"a": {"command": "never-started", "enabledTools": enabled}})
    async with open_harness(Harness(executors=load_mcp_servers(path))) as harness:
        for name in ("read", "write"):
            code = "approval_required" if name in needing_approval else "effect_denied"
            assert (await harness.perform(Mcp("a", name))).error.code == code


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("npx", "mcpServers.a must be an object"),
        ({}, 'mcpServers.a must have either a "command" or a "url"'),
        ({"command": ["npx"]}, "mcpServers.a.command must be a string"),
        ({"command": "x", "args": "-y"}, "mcpServers.a.args must be a list"),
        ({"command": "x", "args": [None]}, "mcpServers.a.args[0] must be a string"),
        ({"command": "x", "arg": []}, 'mcpServers.a.arg is not known. Did you mean "args"?'),
        ({"command": "x", "env": {"K": "${UNSET}"}}, "mcpServers.a.env.K needs ${UNSET}"),
        ({"command": "x", "envFile": ".env"}, "mcpServers.a.envFile is not read"),
        ({"command": "x", "disabled": "yes"}, "mcpServers.a.disabled must be true or false"),
        ({"command": "x", "type": "http"}, 'mcpServers.a.type must be "stdio"'),
        ({"url": "http://x.test", "type": "sse"}, 'mcpServers.a.type is "sse"'),
        ({"url": "x.test/secret"}, "mcpServers.a cannot be used: url must be"),
        ({"url": "http://x.test", "headers": {"K": "secret\n"}}, "headers['K'] cannot be sent"),
    ],
)
def test_a_fault_is_named_by_its_key(tmp_path, entry, expected):
    path = write(tmp_path, {"a": entry})
    with pytest.raises(ValueError) as caught:
        load_mcp_servers(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert expected in str(caught.value)
    assert "secret" not in str(caught.value).removeprefix(str(path))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "it is empty"),
        (b"```json\n{}\n```", "Markdown fence"),
        (b'/* a\n */ {"mcpServers": {"a" {}}}', "line 2, column 25"),
        ("{“mcpServers”: {}}".encode(), "double quotation mark: type it again"),
        (b'{"mcpServers": {}} /* open', "line 1, column 20"),
        (rb'{"mcpServers": {"a": {"command": "C:\Users"}}}', "each backslash twice"),
        (b'{"mcpServers": {"\xe9": {}}}', "Save it as UTF-8"),
        (b'{"a": {"command": "x"}}', '"mcpServers" or "servers"'),
        (b'{"servers": {"a": {"command": "x"}, "a": {"command": "y"}}}', "'a' is given twice"),
        (b'{"servers": {"a b": {"command": "x"}, "a_b": {"command": "y"}}}', "Rename it"),
        (b"[" * 100_000, "nested too deeply"),
        (b'"\\' * 100_000, "not valid JSON"),
        (b" " * 9_000_000, "more than 8,388,608 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read(tmp_path, content, expected):
    (tmp_path / "mcp.json").write_bytes(content)
    with pytest.raises(ValueError, match=expected):
        load_mcp_servers(tmp_path / "mcp.json")


@given(st.text('a/*",]}\\ ').map(lambda text: f"a{text}a"))
def test_nothing_in_a_string_is_taken_for_a_comment(tmp_path_factory, command):
    path = write(tmp_path_factory.getbasetemp(), {"a": {"command": command}})
    assert repr(load_mcp_servers(path)) == f"[McpServer('a', command=[{command!r}])]"
