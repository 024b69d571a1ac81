import json

import pytest
from attrs import evolve

from greenroom import Anthropic, ModelError, ModelSettings, OpenAIChat, OpenAIResponses
from greenroom.effects._models.endpoint import Endpoint
from greenroom.kernel import ToolSpec
from support.provider import open_provider
from support.provider.protocols import CHAT, HELLO, MESSAGES, RESPONSES, ask, each_protocol

pytestmark = pytest.mark.usefixtures("certificates_read_once")

TOOLS = (ToolSpec(name="a.b"),)
ALIAS = "a_b_2e7336dc8eba"
OBJECT = {"type": "object", "properties": {"total": {"type": "integer"}}}


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        (
            CHAT,
            {
                "max_tokens": 99,
                "reasoning_effort": "low",
                "tool_choice": {"type": "function", "function": {"name": ALIAS}},
                "parallel_tool_calls": False,
            },
        ),
        (
            RESPONSES,
            {
                "max_output_tokens": 99,
                "reasoning": {"effort": "low"},
                "tool_choice": {"type": "function", "name": ALIAS},
                "parallel_tool_calls": False,
            },
        ),
        (
            MESSAGES,
            {
                "max_tokens": 99,
                "thinking": {"type": "adaptive"},
                "output_config": {"effort": "low"},
                "tool_choice": {"type": "tool", "name": ALIAS, "disable_parallel_tool_use": True},
            },
        ),
    ],
)
async def test_each_protocol_has_its_own_words(protocol, expected):
    sampling = {"temperature": 0, "top_p": 0.5}
    settings = {"max_output_tokens": 99, "reasoning": "low", "tool_choice": "a.b", **sampling}
    body = await protocol.body(tools=TOOLS, settings=settings | {"parallel_tool_calls": False})
    assert body == body | expected | sampling


async def test_stop_sequences():
    assert (await CHAT.body(settings={"stop": "END"}))["stop"] == ["END"]
    assert (await MESSAGES.body(settings={"stop": ["a", "b"]}))["stop_sequences"] == ["a", "b"]


async def test_openais_reasoning_models_get_the_newer_name_for_the_limit():
    body = await CHAT.body(name="gpt-5-mini", settings={"max_output_tokens": 9})
    assert (body["max_completion_tokens"], body.get("max_tokens")) == (9, None)


async def test_extra_fields_are_merged_and_none_removes_one():
    extra = {"reasoning": {"summary": "auto"}, "include": None, "service_tier": "flex"}
    body = await RESPONSES.body(settings={"reasoning": "low", "extra_body": extra})
    assert body["reasoning"] == {"effort": "low", "summary": "auto"}
    assert (body["service_tier"], "include" in body) == ("flex", False)


@each_protocol
async def test_extra_headers_are_sent_and_never_shown(protocol):
    async def handler(exchange):
        await exchange.respond(403, f"No entry for {exchange.headers['x-gateway'].split()[1]}.")

    async with open_provider(handler, refusal=protocol.refusal) as provider:
        model = protocol.model(provider, extra_headers={"X-Gateway": "Bearer open-sesame"})
        with pytest.raises(ModelError, match=r"No entry for \*\*\*\."):
            await ask(model)
    assert "sesame" not in repr(vars(model))


@each_protocol
async def test_a_choice_of_a_tool_that_is_not_offered_names_those_that_are(protocol):
    with pytest.raises(ModelError, match=r"'any' names no tool.*a\.b") as caught:
        await protocol.body(tools=TOOLS, settings={"tool_choice": "any"})
    assert not caught.value.transient


@each_protocol
async def test_an_objection_and_a_closing_call_are_not_forced(protocol):
    forced = {"tools": TOOLS, "settings": {"tool_choice": "required"}}
    objection = evolve(HELLO, code="reply_rejected")
    assert await protocol.body([objection], **forced) == await protocol.body(tools=TOOLS)
    closing = await protocol.body(closing=True, **forced)
    assert closing["tool_choice"] in ("none", {"type": "none"})


async def sends_schema(protocol, schema, name="m", **settings):
    request = {"output_schema_json": json.dumps(schema), "name": name, "settings": settings}
    return json.dumps(schema) in json.dumps(await protocol.body(**request))


@each_protocol
async def test_another_server_gets_the_output_schema_only_on_request(protocol):
    assert not await sends_schema(protocol, OBJECT)
    assert await sends_schema(protocol, OBJECT, native_output=True)


@each_protocol
async def test_openai_gets_the_output_schemas_that_it_accepts(protocol, monkeypatch):
    monkeypatch.setattr(Endpoint, "is_vendors_own", True)
    monkeypatch.setenv("OPENAI_API_KEY", "fake")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "fake")
    assert await sends_schema(protocol, OBJECT) == (protocol is not MESSAGES)
    assert not await sends_schema(protocol, OBJECT, native_output=False)
    assert not await sends_schema(protocol, OBJECT, "gpt-4-turbo")
    assert not await sends_schema(protocol, {"type": "array", "items": OBJECT})
    assert not await sends_schema(protocol, OBJECT | {"properties": {"x": {"type": "array"}}})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("temperature", value) for value in (-1, 2.5, float("nan"), "0", True)],
        ("top_p", 1.5),
        *[("max_output_tokens", value) for value in (0, 1.0, True)],
        *[("stop", value) for value in ([""], 5, None, b"x")],
        *[("tool_choice", value) for value in ("", {"type": "any"}, None)],
        *[("reasoning", value) for value in ("hard", 0, True, {})],
        ("prompt_cache", 1),
        ("parallel_tool_calls", "no"),
        ("native_output", 1),
        *[("extra_body", value) for value in ([], {"x": {1}}, {"x": float("inf")}, {"tools": []})],
        *[("extra_headers", value) for value in ("a", {"a": "b\nc"}, {"a b": "c"}, {"Host": "h"})],
    ],
)
def test_bad_settings(name, value):
    with pytest.raises(ValueError, match=rf"ModelSettings\({name}="):
        ModelSettings(**{name: value})


@pytest.mark.parametrize(
    ("model_type", "settings", "advice"),
    [
        (OpenAIChat, {"reasoning": 2000}, "takes an effort"),
        (OpenAIResponses, {"reasoning": 2000}, "takes an effort"),
        (OpenAIResponses, {"stop": "x"}, "no stop sequences"),
        (Anthropic, {"temperature": 1.5}, "from 0 to 1"),
        (Anthropic, {"reasoning": "minimal"}, "'low'"),
        (Anthropic, {"reasoning": 500}, "at least 1024"),
        (Anthropic, {"reasoning": 2000, "max_output_tokens": 2000}, "less than"),
        (Anthropic, {"reasoning": 2000, "tool_choice": "required"}, "forced"),
    ],
)
def test_settings_that_a_protocol_cannot_carry(model_type, settings, advice):
    with pytest.raises(ValueError, match=advice):
        model_type("m", settings=ModelSettings(**settings))


def test_settings_are_not_a_dict_and_do_not_follow_one():
    with pytest.raises(TypeError, match="ModelSettings"):
        OpenAIChat("m", settings={"temperature": 0})
    extra = {"metadata": {"team": "a"}}
    settings = ModelSettings(extra_body=extra)
    extra["metadata"]["team"] = "b"
    assert settings.extra_body == {"metadata": {"team": "a"}}
