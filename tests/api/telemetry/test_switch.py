import subprocess
import sys
from types import SimpleNamespace

import pytest
from opentelemetry.sdk.trace import SpanProcessor
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from greenroom import Agent, open_runtime
from greenroom.simulation import Call, ScriptedModel, simulate
from greenroom.telemetry import instrument, uninstrument
from support.traces import Backend


async def add(a: int) -> int:
    return a + 1


AGENT = Agent(ScriptedModel([Call("add", a=1), "done"]), name="a", tools=[add])

PROGRAM = """
import sys
from greenroom import Agent, telemetry
from greenroom.simulation import ScriptedModel

def loaded(prefix):
    return any(name.startswith(prefix) for name in sys.modules)

agent = Agent(ScriptedModel(["done"]), name="a")
agent.run_sync("go")
assert not loaded("opentelemetry")
telemetry.instrument()
assert agent.run_sync("go").output == "done"
assert not loaded("opentelemetry.sdk") and not loaded("opentelemetry.semconv")

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
agent.run_sync("go")
"""


def test_only_the_api_loads_on_first_use_and_the_global_provider_may_come_later():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count('"name": "invoke_agent a"') == 1


async def test_switching_off_leaves_open_runtimes_as_they_are(backend):
    async with open_runtime() as runtime:
        uninstrument()
        await AGENT.run("untraced")
        assert backend.spans == []
        await runtime.session(AGENT).run("traced")
    assert len(backend.spans) == 4


def test_a_simulation_is_not_reported(backend):
    async def scenario(runtime):
        return (await runtime.session(AGENT).run("go")).output

    assert simulate(scenario, seed=1).result == "done"
    assert backend.spans == []


@pytest.fixture
def fragile():
    """A backend that a test may break."""
    backend = Backend()
    yield backend
    uninstrument()


def fail(*arguments, **options):
    raise OSError("The collector is down.")


@pytest.mark.parametrize("hook", ["on_start", "on_end", "export"])
def test_a_failing_processor_or_exporter_harms_no_run(fragile, hook):
    part = InMemorySpanExporter() if hook == "export" else SpanProcessor()
    setattr(part, hook, fail)
    fragile.provider.add_span_processor(SimpleSpanProcessor(part) if hook == "export" else part)
    fragile.instrument(content=True)
    assert AGENT.run_sync("go").output == "done"
    assert len(fragile.spans) == 4


def test_a_failing_sampler_loses_only_spans_and_is_logged_once(fragile, caplog):
    fragile.provider.sampler = SimpleNamespace(should_sample=fail)
    fragile.instrument(content=True)
    assert AGENT.run_sync("go").output == "done"
    assert [record.name for record in caplog.records] == ["greenroom.telemetry"]
    assert fragile.points()["gen_ai.client.operation.duration"][0].count == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"content": "false"}, "give True or False"),
        ({"tracer_provider": "otlp"}, "takes a TracerProvider, not str"),
        ({"meter_provider": 1}, "takes a MeterProvider, not int"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(TypeError, match=message):
        instrument(**options)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.trace", None)
    with pytest.raises(ImportError, match=r"instrument\(\) needs the extra `telemetry`"):
        instrument()
