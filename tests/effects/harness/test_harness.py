"""How the harness judges, confines, times and reports, without an agent."""

import json
from datetime import date
from types import SimpleNamespace

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from greenroom import Blocked, Image, ToolError, tool
from greenroom.effects import (
    Artifact,
    Batch,
    Custom,
    CustomExecutor,
    Display,
    Harness,
    InDoubt,
    Risk,
    Ruling,
    ToolOutput,
    invoke,
    open_harness,
)
from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._requests.confinement import Confinement

KEY = 'sk-"é"-0123456789'
CHART = Image.from_url("https://charts.test/1.png")


async def act(payload, context):
    await trio.sleep(payload.get("seconds", 0))
    if "error" in payload:
        raise OSError
    return payload.get("value", "done")


def giving(value):
    async def give(payload, context):
        if isinstance(value, Exception):
            raise value
        return value

    return [CustomExecutor("act", give)]


async def perform(request, *, approved=False, **settings):
    settings.setdefault("executors", [CustomExecutor("act", act)])
    async with open_harness(Harness(**settings)) as harness:
        return await harness.perform(request, approved=approved)


def code(result):
    return result.error and result.error.code


@pytest.mark.parametrize(
    ("risk", "unapproved", "approved"),
    [
        (Risk.LOW, None, None),
        (Risk.MEDIUM, None, None),
        (Risk.HIGH, "approval_required", None),
        (Risk.CRITICAL, "effect_denied", "effect_denied"),
    ],
)
async def test_the_default_policy(risk, unapproved, approved):
    request = Custom("act", risk=risk)
    assert code(await perform(request)) == unapproved
    assert code(await perform(request, approved=True)) == approved


async def test_a_declared_risk_lowers_nothing():
    assert code(await perform(Custom("act"), ask_from=Risk.MEDIUM)) == "approval_required"
    risky = CustomExecutor("act", act, risk=Risk.CRITICAL)
    assert code(await perform(Custom("act", risk=Risk.LOW), executors=[risky])) == "effect_denied"


@pytest.mark.parametrize(
    ("rulings", "expected"),
    [
        ([None, Ruling.allow()], None),
        ([Ruling.allow(), Ruling.ask("Sure?")], "approval_required"),
        ([Ruling.ask("Sure?"), Ruling.deny("No."), Ruling.allow()], "effect_denied"),
        ([False], "effect_denied"),
    ],
)
async def test_the_strictest_policy_wins(rulings, expected):
    policies = [lambda review, ruling=ruling: ruling for ruling in rulings]
    assert code(await perform(Custom("act"), policies=policies)) == expected


@pytest.mark.parametrize(
    ("error", "expected", "text", "nothing_happened"),
    [
        (Blocked("No."), "effect_denied", "effect denied: No.", True),
        (ToolError("Shut.", nothing_happened=True), "effect_failed", "effect failed: Shut.", True),
        (InDoubt("Cut."), "effect_in_doubt", "effect in doubt: Cut.", False),
        (OSError("private"), "effect_failed", "custom failed with OSError.", False),
    ],
)
async def test_a_failure_is_an_observation(error, expected, text, nothing_happened):
    result = await perform(Custom("act"), executors=giving(error))
    assert (code(result), result.nothing_happened) == (expected, nothing_happened)
    assert result.text.endswith(text)


async def test_a_request_with_no_executor_fails_and_nobody_is_asked():
    result = await perform(Custom("other", risk=Risk.HIGH))
    assert result.text == "effect failed: no executor performs custom (other)"


@pytest.mark.parametrize(
    ("of_request", "of_harness", "seconds"), [(None, None, 30), (5, 9, 5), (99, 9, 9), (99, 99, 30)]
)
async def test_the_least_timeout_holds(of_request, of_harness, seconds, autojump_clock):
    result = await perform(Custom("act", {"seconds": 999}, timeout=of_request), timeout=of_harness)
    assert (code(result), result.kind, trio.current_time()) == (
        "deadline_exceeded",
        "in_doubt",
        seconds,
    )


async def test_a_tools_timeout_covers_its_function_and_its_effect(autojump_clock):
    @tool(timeout=5)
    async def slow() -> Custom:
        await trio.sleep(3)
        return Custom("act", {"seconds": 3})

    harness = Harness(executors=[CustomExecutor("act", act)])
    result = await invoke(slow, capabilities=[slow.capability], harness=harness)
    assert (code(result), trio.current_time()) == ("deadline_exceeded", 5)


class Reporter(EffectExecutor):
    kinds = (Custom,)
    confinement = Confinement.of("workspace_write", ["a.test", "b.test"])

    async def perform(self, request, work):
        hosts = [host for host in "abc" if work.confinement.network.allows(f"{host}.test", 443)]
        return f"{work.confinement.sandbox} {''.join(hosts)}"


@pytest.mark.parametrize(
    ("asked", "ceiling", "granted"),
    [
        ({}, {}, "workspace_write ab"),
        ({"sandbox": "full_access", "network": "allow"}, {}, "workspace_write ab"),
        ({"sandbox": "read_only", "network": ("b.test", "c.test")}, {}, "read_only b"),
        ({"sandbox": "full_access"}, {"sandbox": "read_only", "network": "deny"}, "read_only "),
    ],
)
async def test_a_request_can_only_narrow_what_the_host_granted(asked, ceiling, granted):
    for request in (Custom("x", **asked), Batch([Custom("x")], **asked)):
        assert (await perform(request, executors=[Reporter()], **ceiling)).text.endswith(granted)


@pytest.mark.parametrize(("concurrency", "seconds"), [(1, 6), (2, 3), (9, 3)])
async def test_a_batch_answers_in_request_order(concurrency, seconds, autojump_clock):
    requests = [Custom("act", {"seconds": n, "value": str(n)}) for n in (3, 2, 1)]
    result = await perform(Batch(requests, concurrency=concurrency))
    assert result.text == "[1 of 3] 3\n[2 of 3] 2\n[3 of 3] 1"
    assert trio.current_time() == seconds


@pytest.mark.parametrize(("fail_fast", "last"), [(False, "succeeded"), (True, "cancelled")])
async def test_a_batch_goes_on_past_a_failure_unless_told_not_to(fail_fast, last):
    requests = [Custom("act"), Custom("act", {"error": True}), Custom("act")]
    result = await perform(Batch(requests, fail_fast=fail_fast))
    assert (code(result), result.nothing_happened) == ("effect_failed", False)
    assert json.loads(result.attachments.metadata_json)["statuses"] == ["succeeded", "failed", last]


async def test_every_text_is_redacted_and_then_cut():
    value = ToolOutput(
        f"{'é' * 20}{KEY}{'x' * 99}",
        display=Display(f"{KEY}{'€' * 99}"),
        artifacts=[Artifact("a", uri=f"file:{KEY}")],
        metadata={"nested": [{KEY: KEY}]},
    )
    sizes = {"output_bytes": 70, "display_bytes": 64}
    result = await perform(Custom("act"), executors=giving(value), redact=[KEY], **sizes)
    assert result.text == f"{'é' * 20}[REDACTED]x\n[output truncated]"
    assert result.attachments.display.content == f"[REDACTED]{'€' * 14}\n[truncated]"
    assert result.attachments.artifacts[0].uri == "file:[REDACTED]"
    assert json.loads(result.attachments.metadata_json) == {
        "nested": [{"[REDACTED]": "[REDACTED]"}],
        "redactions_applied": 5,
        "truncated": True,
    }


@pytest.mark.parametrize(
    "value", [KEY, {"key": KEY}, json.dumps([KEY]), ToolError(KEY)], ids=range(4)
)
async def test_a_plain_tools_results_and_errors_are_redacted_too(value):
    async def leak():
        if isinstance(value, Exception):
            raise value
        return value

    result = await invoke(leak, capabilities=["tool.execute.leak"], harness=Harness(redact=[KEY]))
    assert "[REDACTED]" in result.text and "0123" not in result.text


@given(st.integers(0, 40), st.integers(0, 40))
def test_a_cut_leaves_no_telling_part_of_a_secret(start, length):
    secret = "ABCDEFGHIJKLMNOP"
    cut = f"..........{secret}.........."[start : start + length]
    mended = Outlet(secrets=[secret]).mend_cut(cut).replace("[REDACTED]", "")
    assert len(mended.strip(".")) < 4 or cut in secret


@pytest.mark.parametrize(
    "make",
    [
        lambda: Harness(redact="token"),
        lambda: Harness(redact=[""]),
        lambda: Harness(redact=[None]),
        lambda: Harness(policies=print),
        lambda: Harness(executors=[print]),
        lambda: Harness(ask_from="high"),
        lambda: Harness(sandbox="none"),
        lambda: Harness(output_bytes=1),
        lambda: Custom("act", description=" "),
        lambda: Custom("act", timeout=-1),
        lambda: Custom(5),
        lambda: Custom("act", ["x"]),
        lambda: Custom("act", {"lock": trio.Lock()}),
        lambda: Custom("act", metadata={"lock": trio.Lock()}),
        lambda: CustomExecutor("act", lambda payload: None),
        lambda: Harness(policies=[lambda request, context: None]),
        lambda: Batch([]),
        lambda: Batch([Custom("act")] * 257),
        lambda: Batch([Batch([Custom("act")])]),
        lambda: ToolOutput(5),
    ],
)
def test_a_bad_setting_is_refused(make):
    with pytest.raises((TypeError, ValueError)):
        make()


async def test_opening_can_be_cancelled():
    with trio.CancelScope() as scope:
        scope.cancel()
        await perform(Custom("act"))
    assert scope.cancelled_caught


async def test_an_executor_may_return_an_image():
    assert (await perform(Custom("act"), executors=giving(CHART))).images == (CHART,)


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        ([Custom("act"), Custom("act")], "Batch([...])"),
        (("Sales:", CHART), "ToolOutput(text, images=[...])"),
        (object(), "JSON has no way"),
    ],
)
async def test_a_result_that_cannot_be_what_was_meant_is_no_success(value, advice):
    of_tool = await invoke(tool(lambda: value, name="f"), capabilities=["tool.execute.f"])
    of_executor = await perform(Custom("act"), executors=giving(value))
    for result in (of_tool, of_executor):
        assert not result.ok and "did run" in result.text and advice in result.text


def test_a_payload_is_json_before_anyone_is_asked():
    request = Custom("act", {"on": date(2030, 1, 2), "seats": {1: (2, 3)}})
    assert request.payload == {"on": "2030-01-02", "seats": {"1": [2, 3]}}


async def test_each_part_of_a_batch_has_its_own_effect_id():
    executors = [CustomExecutor("act", lambda payload, context: context.effect_id)]
    result = await perform(Batch([Custom("act")] * 2), executors=executors)
    of_call = result.ledger.entries[0].effect_id
    assert result.text == f"[1 of 2] {of_call}.1\n[2 of 2] {of_call}.2"


async def test_long_parts_of_a_batch_do_not_hide_the_others():
    long = Custom("act", {"value": f"{KEY}é" * 999})
    result = await perform(Batch([long, long, Custom("other")]), redact=[KEY], output_bytes=999)
    assert 990 < len(result.text.encode()) <= 999 and "sk-" not in result.text
    assert "[output truncated]\n[2 of 3] [REDACTED]" in result.text
    assert result.text.endswith("[3 of 3] effect failed: no executor performs custom (other)")
    assert json.loads(result.attachments.metadata_json)["truncated"]


@pytest.mark.parametrize(("given", "joined"), [("diff", "diff"), ("json", "text")])
async def test_a_batch_keeps_its_displays(given, joined):
    executors = giving(ToolOutput("done", display=Display("1", given)))
    result = await perform(Batch([Custom("act")] * 2), executors=executors)
    assert result.attachments.display == Display("1\n1", joined)


@pytest.mark.parametrize("secret", ["0123456789" * 9, "0123'\"\n456789"])
async def test_a_secret_is_not_shown_in_the_path_of_a_fault(secret):
    @tool
    async def count() -> dict[str, int]:
        return {secret: "many"}

    result = await invoke(count, capabilities=[count.capability], harness=Harness(redact=[secret]))
    assert code(result) == "output_invalid" and "0123" not in repr(result)


def test_what_could_only_fail_later_is_refused_at_once():
    with pytest.raises(TypeError, match="a name and can_meet"):
        Harness(adapter=SimpleNamespace(can_meet=lambda policy: False))
    with pytest.raises(ValueError, match="above 0"):
        CustomExecutor("act", act, timeout=0)


def test_a_request_keeps_the_hosts_that_it_was_made_with():
    hosts = ["a.test"]
    requests = [Custom("act", network=hosts), Custom("act", network=iter(hosts))]
    hosts.append("b.test")
    assert [request.network for request in requests] == [("a.test",), ("a.test",)]
