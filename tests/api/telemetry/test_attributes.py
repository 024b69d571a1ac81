import json

from opentelemetry.semconv._incubating.attributes import gen_ai_attributes
from opentelemetry.semconv._incubating.metrics import gen_ai_metrics
from opentelemetry.trace import SpanKind

from greenroom import Agent, ModelSettings, OpenAIChat, open_runtime, tool
from greenroom.effects import Harness
from greenroom.simulation import Call, ScriptedModel
from support.provider import call_chunk, finish_chunk, open_provider, text_chunk, usage_chunk

KEY = "sk-0123456789abcdef"


async def echo(text: str) -> str:
    return f"said {text}"


async def ask_provider(prompt):
    async def handler(exchange):
        if exchange.body["messages"][-1]["role"] == "user":
            call = call_chunk("echo", {"text": prompt}, id="c")
            await exchange.stream(call, finish_chunk("tool_calls"), usage_chunk(10, 2))
        else:
            await exchange.stream(
                text_chunk("A"), text_chunk(prompt), finish_chunk(), usage_chunk(30, 4)
            )

    async with open_provider(handler) as provider, open_runtime() as runtime:
        settings = ModelSettings(temperature=0.5)
        model = OpenAIChat("fake:1", base_url=provider.url, api_key=KEY, settings=settings)
        agent = Agent(model, name="a", instructions="Be private.", tools=[echo])
        return await runtime.for_tenant("acme").session(agent, id="s1").run(prompt)


async def test_a_providers_call_is_described_and_measured(backend):
    outcome = await ask_provider("private words")
    last = backend.spans[-1]
    assert (last.name, last.kind) == ("chat fake:1", SpanKind.CLIENT)
    attributes = dict(last.attributes)
    assert attributes.pop("gen_ai.response.time_to_first_chunk") > 0
    labels = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "fake:1",
        "server.address": "127.0.0.1",
        "server.port": attributes["server.port"],
    }
    assert attributes == labels | {
        "gen_ai.agent.name": "a",
        "gen_ai.conversation.id": "s1",
        "gen_ai.request.stream": True,
        "gen_ai.request.temperature": 0.5,
        "gen_ai.response.finish_reasons": ("stop",),
        "gen_ai.usage.input_tokens": 30,
        "gen_ai.usage.output_tokens": 4,
        "greenroom.attempt": 0,
        "greenroom.purpose": "turn",
    }
    [run] = backend.named("invoke_agent a")
    assert (run["greenroom.run.id"], run["greenroom.tenant"]) == (outcome.run_id, "acme")
    assert run["greenroom.usage.input_tokens"] == 40

    points = backend.points()
    tokens = points[gen_ai_metrics.GEN_AI_CLIENT_TOKEN_USAGE]
    assert {p.attributes["gen_ai.token.type"]: p.sum for p in tokens} == {"input": 40, "output": 6}
    [duration] = points[gen_ai_metrics.GEN_AI_CLIENT_OPERATION_DURATION]
    assert (duration.count, duration.attributes) == (2, labels)
    assert duration.explicit_bounds[-1] == 81.92
    [first] = points[gen_ai_metrics.GEN_AI_CLIENT_OPERATION_TIME_TO_FIRST_CHUNK]
    assert first.count == 1
    assert "private" not in backend.everything()


async def test_content_comes_on_request_under_known_names_and_without_keys(backend):
    backend.instrument(content=True)
    await ask_provider(f"use {KEY}")
    chat = backend.named("chat fake:1")[-1]
    assert json.loads(chat["gen_ai.system_instructions"]) == [
        {"type": "text", "content": "Be private."}
    ]
    call = {"type": "tool_call", "id": "call_2", "name": "echo", "arguments": {"text": "use ***"}}
    response = {"type": "tool_call_response", "id": "call_2", "response": "said use ***"}
    assert json.loads(chat["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "use ***"}]},
        {"role": "assistant", "parts": [call]},
        {"role": "tool", "parts": [response]},
    ]
    [reply] = json.loads(chat["gen_ai.output.messages"])
    assert (reply["parts"][0]["content"], reply["finish_reason"]) == ("Ause ***", "stop")
    assert backend.named("execute_tool echo")[0]["gen_ai.tool.call.result"] == "said use ***"
    assert KEY not in backend.everything()
    used = {key for span in backend.spans for key in span.attributes if key.startswith("gen_ai.")}
    assert used <= {value for name, value in vars(gen_ai_attributes).items() if name.isupper()}


def test_secret_tools_and_the_hosts_secrets_stay_out_of_content(backend):
    @tool(sensitivity="secret")
    async def vault(pin: str) -> str:
        return "the-treasure"

    backend.instrument(content=True)
    calls = [Call("vault", pin="pin-1"), Call("valut", pin="pin-2"), Call("echo", text="hünter2")]
    harness = Harness(redact=["hünter2"])
    agent = Agent(ScriptedModel([calls, "It is hünter2."]), tools=[vault, echo], harness=harness)
    agent.run_sync("x" * 4090 + "hünter2")
    everything = backend.everything()
    for secret in ("pin-1", "pin-2", "the-treasure", "nter2", r"h\u00fc"):
        assert secret not in everything
    assert backend.named("execute_tool vault")[0]["gen_ai.tool.call.result"] == "[secret]"


async def test_content_is_bounded_and_keeps_the_newest_messages(backend):
    backend.instrument(content=True)
    async with open_runtime() as runtime:
        session = runtime.session(Agent(ScriptedModel(["ok"] * 12)))
        for turn in range(12):
            await session.run(f"{turn}:" + "x" * 10_000)
    written = backend.named("chat scripted")[-1]["gen_ai.input.messages"]
    newest = json.loads(written)[-1]["parts"][0]["content"]
    assert len(written) <= 33_000
    assert (newest[:3], len(newest), newest[-1]) == ("11:", 4096, "…")


async def test_names_made_at_run_time_do_not_grow_the_metrics(backend):
    model = ScriptedModel(["ok"])
    async with open_runtime() as runtime:
        for number in range(260):
            await runtime.session(Agent(model, name=f"a{number}")).run("go")
    points = backend.points()["gen_ai.invoke_agent.duration"]
    counts = {point.attributes["gen_ai.agent.name"]: point.count for point in points}
    assert (len(counts), counts["_OTHER"]) == (257, 4)
