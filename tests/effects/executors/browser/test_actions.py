"""Starting a browser is slow, so each test takes several steps."""

import base64
import re
import struct

import trio

from greenroom import Agent, open_runtime
from greenroom.effects import Chromium
from greenroom.simulation import Call, ScriptedModel

FORM = """<title>Shop</title><h1>Café</h1><form action=/order>
<label>Name <input name=name></label>
<label>Size <select name=size><option value=s>Small<option value=l>Large</select></label></form>
<iframe srcdoc="<button onclick='this.innerText=confirm(1)'>Inner</button>"></iframe>"""


async def test_a_form_is_read_filled_and_sent(browse, site):
    site.page("/order", "<p>Thanks</p><a href=/help target=_blank>Help</a>")
    site.page("/help", "<button onclick=window.close()>Close</button>")
    async with browse() as user:
        assert "no page is open" in (await user("read")).text
        opened = await user("open", url=site.page("/", FORM))
        assert opened.text.startswith(f"url: {site.url}/\ntitle: Shop\nstatus: 200\n")
        assert 'heading "Café"' in opened.text
        assert "Read it again" in (await user("click", ref="e999")).text
        assert "takes no such text" in (await user("type", ref=user.ref("Café"), text="x")).text
        assert 'button "false"' in (await user("click", ref=user.ref("Inner"))).text

        (image,) = (await user("screenshot", ref=user.ref("Name"))).images
        assert struct.unpack(">II", base64.b64decode(image.base64)[16:24]) == (1280, 800)

        await user("type", ref=user.ref("Size"), text="Large")
        sent = await user("type", ref=user.ref("Name"), text="Zoë\"');", submit=True)
        assert "Thanks" in sent.text
        assert site.targets[-1] == "/order?name=Zo%C3%AB%22%27%29%3B&size=l"

        assert 'button "Close"' in (await user("click", ref=user.ref("Help"))).text


async def test_a_long_page_is_read_in_parts_and_popups_are_bounded(browse, site):
    lines = "".join(f"<p>Line {number} of hunter2.</p>" for number in range(600))
    chain = """<script>window.kin = opener ? opener.kin : []; kin.push(window)</script>
        <button onclick="window.open('/chain')">More</button>
        <button onclick="this.innerText = kin.filter(w => !w.closed).length">Count</button>"""
    async with browse(redact=["hunter2"]) as user:
        parts = [(await user("open", url=site.page("/", lines))).text]
        while more := re.search(r"offset=(\d+)", parts[-1]):
            parts.append((await user("read", offset=int(more[1]))).text)
        assert len(parts) > 1
        found = re.findall(r"Line (\d+) of \[REDACTED\]", "".join(parts))
        assert found == [str(number) for number in range(600)]

        await user("open", url=site.page("/chain", chain))
        for _ in range(4):
            await user("click", ref=user.ref("More"))
        assert 'button "4"' in (await user("click", ref=user.ref("Count"))).text


async def test_a_page_outlasts_a_wait_for_approval(chromium, site, tmp_path):
    url = site.page("/", "<button onclick=\"this.innerText = 'Bought'\">Buy</button>")
    model = ScriptedModel([Call("browser_open", url=url), Call("browser_click", ref="e2"), "done"])
    agent = Agent(model, tools=[Chromium(allow=[site.host], ask_before=["click"])])
    async with open_runtime(store=f"sqlite:///{tmp_path}/runs.db", unload_after=0) as runtime:
        session = runtime.session(agent)
        run = await session.start("Buy it")
        request = await runtime.approvals.next()
        assert request.effect.description == "click e2"
        await trio.testing.wait_all_tasks_blocked(0.05)
        assert runtime.statistics().runs == 1
        await runtime.approvals.approve(request.id)
        await run.wait()
        assert 'button "Bought"' in (await session.history())[-2].text
