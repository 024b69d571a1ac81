"""The three adapters conform, and the check finds those that do not."""

import pytest

from greenroom.effects import invoke
from greenroom.serving import Grant, Toolbox, check_adapter
from support.serving import in_process, mcp_client, on_loopback, reply_in


async def over_http(tool, arguments, *, capabilities, approved, dry_run):
    toolbox = Toolbox([tool], grant=Grant(capabilities=capabilities, approved=approved))
    async with in_process(toolbox) as client:
        headers = {"X-Greenroom-Dry-Run": str(dry_run)}
        return (await client.post(f"/tools/{tool.name}", json=arguments, headers=headers)).json()


async def over_mcp(tool, arguments, *, capabilities, approved, dry_run):
    toolbox = Toolbox([tool], grant=Grant(capabilities=capabilities, approved=approved))
    async with on_loopback(toolbox) as (url, _), mcp_client(url) as client:
        meta = {"greenroom/dry-run": dry_run}
        return reply_in(await client.call_tool(tool.name, arguments, meta=meta))


@pytest.mark.parametrize("adapter", [invoke, over_http, over_mcp])
async def test_an_adapter_of_ours_conforms(adapter):
    await check_adapter(adapter)


async def grants_everything(tool, arguments, **terms):
    return await invoke(tool, arguments, **terms | {"capabilities": [tool.capability]})


async def approves_unasked(tool, arguments, **terms):
    return await invoke(tool, arguments, **terms | {"approved": terms["approved"] is not False})


async def turns_a_denial_into_silence(tool, arguments, **terms):
    return await invoke(tool, arguments, **terms | {"approved": terms["approved"] or None})


async def never_succeeds(tool, arguments, **terms):
    return await invoke(tool, arguments, **terms, deadline=0)


async def drops_dry_run(tool, arguments, **terms):
    return await invoke(tool, arguments, **terms | {"dry_run": False})


async def coerces(tool, arguments, **terms):
    return await invoke(tool, {name: str(each) for name, each in arguments.items()}, **terms)


async def garbles(tool, arguments, **terms):
    if isinstance(text := arguments["text"], str):
        arguments = {"text": text.encode().decode("latin-1")}
    return await invoke(tool, arguments, **terms)


async def calls_twice(tool, arguments, **terms):
    await invoke(tool, arguments, **terms)
    return await invoke(tool, arguments, **terms)


async def skips_the_pipeline(tool, arguments, **terms):
    return {"ok": True, "output": await tool(**arguments)}


async def drops_evidence(tool, arguments, **terms):
    return await over_http(tool, arguments, **terms) | {"evidence": None}


async def leaks(tool, arguments, **terms):
    try:
        await tool(**arguments)
    except RuntimeError as error:
        return {"ok": False, "error": {"code": "execution_failed", "message": str(error)}}
    return {}


async def gives_text(tool, arguments, **terms):
    return (await invoke(tool, arguments, **terms)).text


@pytest.mark.parametrize(
    ("adapter", "fault"),
    [
        (grants_everything, "capability denial: the number of runs is 1, and should be 0"),
        (approves_unasked, "approval missing: ok is True"),
        (turns_a_denial_into_silence, "approval denial: the error's code is 'approval_required'"),
        (never_succeeds, "approval admission: ok is False"),
        (drops_dry_run, "dry run: the number of runs is 1"),
        (coerces, "invalid input: the error's code is None"),
        (garbles, "approval admission: the output is"),
        (calls_twice, "approval admission: the number of runs is 2"),
        (skips_the_pipeline, "failure: it raised RuntimeError"),
        (drops_evidence, "dry run: evidence of a dry run is False"),
        (leaks, "failure: an exception's text in the reply is True"),
        (gives_text, "it gave a str"),
    ],
)
async def test_a_broken_adapter_is_found(adapter, fault):
    with pytest.raises(AssertionError, match=fault):
        await check_adapter(adapter)
