"""Starting a browser is slow, so each test takes several steps."""

import json
import os
import socket

import pytest

from greenroom.effects._executors.network.gate import Gate

# Each attempt settles when it has failed, and the page then reports to its own site.
ATTEMPTS = """
<link rel=preconnect href="OUT"><link rel=dns-prefetch href="//prefetch.test">
<link rel=prefetch href="OUT/prefetch"><link rel=stylesheet href="OUT/style">
<script type=speculationrules>{"prefetch": [{"urls": ["OUT/speculation"]}]}</script>
<body><script>
const settled = (target) => new Promise((done) => { target.onload = target.onerror = done });
const add = (tag, src) =>
    settled(document.body.appendChild(Object.assign(document.createElement(tag), {src})));
const heard = (port) => new Promise((done) => { port.onmessage = done });
const call = async () => {
    const peer = new RTCPeerConnection({iceServers: [
        {urls: "stun:UDP"}, {urls: "turn:HOST?transport=tcp", username: "a", credential: "b"}]});
    peer.createDataChannel("a");
    await peer.setLocalDescription();
    await new Promise((done) => { peer.onicecandidate = (e) => e.candidate || done() });
};
navigator.sendBeacon("OUT/beacon");
Promise.allSettled([
    add("img", "OUT/image"), add("script", "OUT/script"), add("iframe", "OUT/frame"),
    add("img", "/away"), add("iframe", "/away"), fetch("/away"), fetch("OUT/fetch"),
    fetch("https://HOST/"), fetch("http://localhost:PORT/"),
    settled(new WebSocket("ws://HOST/")), settled(new EventSource("OUT/events")),
    heard(new Worker("/worker.js")), heard(new SharedWorker("/shared.js").port),
    navigator.serviceWorker.register("/service.js").then(() => navigator.serviceWorker.ready),
    (async () => new WebTransport("https://UDP/").ready)(),
    call(),
]).then(() => fetch("/done"));
</script>"""
SCRIPTS = {
    "/worker.js": "fetch('OUT/worker').catch(() => postMessage(1))",
    "/shared.js": "onconnect = (e) => fetch('OUT/shared').catch(() => e.ports[0].postMessage(1))",
    "/service.js": "oninstall = (e) => e.waitUntil(fetch('OUT/service').catch(() => 1))",
}


@pytest.fixture
def udp(only_loopback):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        yield udp


async def test_nothing_that_a_page_does_gets_out(browse, site, outsider, udp, resolver):
    def filled(text):
        text = text.replace("UDP", f"127.0.0.1:{udp.getsockname()[1]}")
        text = text.replace("OUT", outsider.url).replace("HOST", outsider.host)
        return text.replace("PORT", str(outsider.port))

    site.redirect("/away", outsider.url)
    for path, script in SCRIPTS.items():
        site.page(path, filled(script), type="text/javascript")
    async with browse() as user:
        opened = await user("open", url=site.page("/", filled(ATTEMPTS)))
        await site.until(lambda: "/done" in site.targets)
    assert outsider.host in json.loads(opened.attachments.metadata_json)["blocked"]
    assert set(SCRIPTS) <= set(site.targets)
    assert resolver.asked == []
    with pytest.raises(BlockingIOError):
        udp.recv(1)


async def test_no_navigation_gets_out(browse, site, outsider, resolver, tmp_path, monkeypatch):
    (secret := tmp_path / "secret.txt").write_text("hunter2")
    (mailer := tmp_path / "xdg-email").write_text(f"#!/bin/sh\ntouch {tmp_path}/mailed")
    mailer.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    resolver.names["db.corp.test"] = ["127.0.0.1"]
    site.page("/file", "hunter2", content_disposition="attachment; filename=download.txt")
    links = f"""<a href="mailto:ana@a.test">Mail</a>
        <a href="{secret.as_uri()}">File</a><a href="chrome://version">Chrome</a>
        <a href="{outsider.url}" download>Download</a><a href="/file">Save</a>
        <a href="{outsider.url}" target=_blank>Popup</a>"""
    async with browse(allow=[site.host, "*.corp.test"]) as user:
        for away in (outsider.url, f"http://db.corp.test:{outsider.port}/"):
            for url in (away, site.redirect("/away", away)):
                assert (await user("open", url=url)).error.code == "effect_denied"
        assert not (await user("open", url=site.redirect("/local", secret.as_uri()))).ok

        await user("open", url=site.page("/", links))
        for name in ("Mail", "File", "Chrome", "Save"):
            result = await user("click", ref=user.ref(name))
            assert result.text.startswith(f"url: {site.url}/\n")
            assert "hunter2" not in result.text
        await user("click", ref=user.ref("Download"))
        await user("open", url=site.url)
        popup = await user("click", ref=user.ref("Popup"))
        assert f"Not allowed, so not loaded: {outsider.host}" in popup.text
        framed = site.page("/framed", f'<p>Around</p><iframe src="{secret.as_uri()}"></iframe>')
        outline = (await user("open", url=framed)).text
        assert "Around" in outline
        assert "hunter2" not in outline
    assert not (tmp_path / "mailed").exists()


async def test_chromium_asks_for_nothing_of_its_own_and_a_request_narrows(
    browse, site, outsider, monkeypatch
):
    wanted, connect = set(), Gate.connect

    async def note(gate, host, port):
        wanted.add(f"{host}:{port}")
        return await connect(gate, host, port)

    monkeypatch.setattr(Gate, "connect", note)
    form = """<form><input name=email aria-label=Email><input name=name><input name=address>
        <input type=password name=password></form>"""
    narrow = {"network": (site.host,)}
    async with browse(allow=[site.host, outsider.host]) as user:
        await user("open", url=site.page("/", form))
        assert (await user("type", ref=user.ref("Email"), text="ana@a.test")).ok
        assert wanted == {site.host}

        assert (await user("read", **narrow)).error.code == "effect_denied"
        opened = await user("open", url=site.page("/", f"<img src={outsider.url}>"), **narrow)
        assert json.loads(opened.attachments.metadata_json)["blocked"] == [outsider.host]
        assert (await user("read")).ok
