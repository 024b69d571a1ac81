import sys

import pytest

from greenroom import Agent, open_runtime
from greenroom.effects import Browser, Chromium, Harness, open_harness
from greenroom.simulation import Call, ScriptedModel


@pytest.mark.parametrize(
    ("action", "fields", "advice"),
    [
        ("scroll", {}, "give one of"),
        ("open", {}, "needs url="),
        ("open", {"url": "file:///notes.txt"}, "must start with http"),
        ("open", {"url": "chrome://version"}, "must start with http"),
        ("open", {"url": "javascript:1"}, "must start with http"),
        ("click", {"ref": "e1 >> css=a"}, "A ref is"),
        ("click", {"ref": "e1", "text": "a"}, "takes no text="),
        ("type", {"ref": "e1", "text": "a" * 100_001}, "over the limit"),
        ("read", {"offset": -1}, "from 0 up"),
    ],
)
def test_a_bad_request_is_refused(action, fields, advice):
    with pytest.raises(ValueError, match=advice):
        Browser(action, **fields)


async def test_a_model_reads_its_mistake():
    model = ScriptedModel([Call("browser_click", ref="Buy now"), "done"])
    async with open_runtime() as runtime:
        session = runtime.session(Agent(model, tools=[Chromium(allow="deny")]))
        await session.run("Go")
        assert "A ref is" in (await session.history())[2].text


async def test_the_host_chooses_which_actions_ask():
    browser = Chromium(allow="deny", ask_before=["click"])
    async with open_harness(Harness(executors=[browser])) as harness:
        assert (await harness.perform(Browser("click", ref="e1"))).error.code == "approval_required"
        assert (await harness.perform(Browser("read"))).error.code == "effect_failed"


async def test_what_is_missing_is_named(browse, site, tmp_path, monkeypatch, caplog):
    async with browse(executable="false") as user:
        assert "did not start" in (await user("open", url=site.url)).text
    async with browse() as user:
        monkeypatch.setenv("PATH", str(tmp_path))
        assert "Chromium is not on PATH" in (await user("open", url=site.url)).text
        monkeypatch.setitem(sys.modules, "playwright.async_api", None)
        assert "pip install '.[browser]'" in (await user("open", url=site.url)).text
    assert "pip install '.[browser]'" in caplog.text
