"""The files of the manual's page work as it says."""

import os
import re
import subprocess
import sys

import httpx2
import trio

from greenroom.cluster import Cluster
from support.manual import ROOT, fake_provider, write_files


async def test_a_client_and_then_a_server_reach_the_page_s_cluster(tmp_path):
    write_files(ROOT / "docs" / "cluster.md", tmp_path)
    async with fake_provider() as variables, trio.open_nursery() as nursery:
        # Ray was started before the fake, so it is told what a machine would have had.
        ask = (tmp_path / "ask.py").read_text()
        options = f'address="auto", runtime_env={{"env_vars": {variables}}}'
        (tmp_path / "ask.py").write_text(ask.replace('address="auto"', options))
        place = {"cwd": tmp_path, "env": os.environ | variables}
        with trio.fail_after(300):
            asked = await trio.run_process([sys.executable, "ask.py"], capture_stdout=True, **place)
            assert "It ships today." in asked.stdout.decode()

            serve = [sys.executable, "-m", "greenroom", "serve", "front.py", "--port", "0"]
            output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            server = await nursery.start(
                lambda task_status: trio.run_process(
                    serve, task_status=task_status, **output, **place
                )
            )
            said = ""
            while not (url := re.search(r"http://127\.0\.0\.1:\d+(?=\D)", said)):
                data = await server.stdout.receive_some()
                assert data, said
                said += data.decode()
            async with httpx2.AsyncClient(base_url=url[0], timeout=None) as http:
                chat = {"model": "clerk", "messages": [{"role": "user", "content": "Where?"}]}
                reply = await http.post("/v1/chat/completions", json=chat | {"stream": True})
            assert '"content":"It ships today."' in reply.text
        nursery.cancel_scope.cancel()
    cluster = Cluster("desk")
    await cluster.drain(*(worker.name for worker in await cluster.workers()))
