"""Whatever a server lists, the usable tools are offered."""

import re

import pytest

from greenroom import ToolError
from greenroom.effects import Harness, Mcp, McpServer, open_harness


async def tools_of(*servers):
    async with open_harness(Harness(executors=servers)) as harness:
        return {tool.name: tool for tool in await harness.tools()}


async def test_a_tool_keeps_its_description_schema_and_hints(web):
    tools = await tools_of(McpServer("desk", url=web.url("modern")))
    add = tools["desk__add"]
    assert len(tools) == 11
    assert (add.description, add.spec.schema["required"]) == ("Add.", ["a", "b"])
    hints = add.terms.annotations
    assert (hints.title, hints.read_only, hints.open_world) == ("Sum", True, False)
    assert hints.destructive is None


async def test_any_name_becomes_a_valid_one_of_its_own(odd):
    names = ["a.b", "a b", "a/b", "a_b", "", "天气", "x" * 200 + "1", "x" * 200 + "2"]
    odd.plan(pages=[names])
    first = await tools_of(odd.server())
    imitation = list(first)[1].removeprefix("odd__")
    odd.plan(pages=[[*names, imitation]])
    tools = await tools_of(odd.server())
    assert list(tools)[:-1] == list(first)
    assert all(re.fullmatch(r"odd__[\w.-]{0,123}", name, re.ASCII) for name in tools)
    assert [(await tool()).tool for tool in tools.values()] == [*names, imitation]


async def test_a_bad_tool_does_not_take_the_others_down(odd, tmp_path, caplog):
    (tmp_path / "schema.json").write_text("{}")
    schemas = {
        "empty": {},
        "cyclic": {"type": "object", "$ref": "#"},
        "array": {"type": "array"},
        "text": "none",
        "typo": {"type": "object", "properties": {"a": {"type": "str"}}},
        "elsewhere": {"type": "object", "$ref": (tmp_path / "schema.json").as_uri()},
    }
    listed = [{"name": name, "inputSchema": schema} for name, schema in schemas.items()]
    odd.plan(pages=[["good", *listed, {"name": "bare"}, {"name": 5}, None]])
    tools = await tools_of(odd.server())
    assert list(tools) == ["odd__good", "odd__empty", "odd__cyclic", "odd__bare"]
    assert "'typo' with a bad schema, so it is left out: $.properties.a.type" in caplog.text
    assert "'array' in a form that is not valid MCP" in caplog.text


async def test_cursors_that_loop_end_the_list(odd):
    odd.plan("looping", pages=[["a"], [], ["b", "a"]])
    assert list(await tools_of(odd.server())) == ["odd__a", "odd__b"]


async def test_cursors_that_never_end_are_refused(odd):
    odd.plan("endless", pages=[[]])
    with pytest.raises(ToolError, match="more than 1,024 pages"):
        await tools_of(odd.server())


async def test_too_many_tools_are_refused_until_some_are_chosen(odd):
    odd.plan(pages=[[f"t{number}" for number in range(513)]])
    with pytest.raises(ToolError, match=r"more than 512 tools. Choose some with allow="):
        await tools_of(odd.server())
    assert len(await tools_of(odd.server(deny=["t0"]))) == 512


async def test_the_earlier_tools_stand_when_a_later_listing_fails(odd):
    async with open_harness(Harness(executors=[odd.server()])) as harness:
        tools = await harness.tools()
        odd.plan("unlisting")
        assert (await harness.perform(Mcp("odd", "ping"))).ok
        assert await harness.tools() == tools
        odd.plan(pages=[["pong"]])
        assert [tool.name for tool in await harness.tools()] == ["odd__pong"]
