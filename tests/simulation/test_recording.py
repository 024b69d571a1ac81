import asyncio
import json
import queue
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
import trio

from greenroom import Agent, Image, Message, ModelError, ModelSettings, OpenAIChat
from greenroom.effects._models.model import Model
from greenroom.kernel import History, Reply, ToolCall
from greenroom.simulation import Faults, ModelRequest, Recording, SimulationError, explore, simulate
from greenroom.simulation._recording import Playback
from support.provider import call_chunk, chunk, finish_chunk, open_provider, text_chunk

KEY = "sk-not-a-real-key-0123456789"


@contextmanager
def serving(handler):
    """The fake provider, in a thread of its own, since a simulation blocks its caller."""
    started = queue.Queue()

    async def serve():
        async with open_provider(handler) as provider:
            stop = trio.Event()
            started.put((provider, trio.lowlevel.current_trio_token(), stop))
            await stop.wait()

    thread = threading.Thread(target=trio.run, args=[serve])
    thread.start()
    provider, token, stop = started.get(timeout=60)
    try:
        yield provider
    finally:
        token.run_sync_soon(stop.set)
        thread.join()


def numbering():
    """A handler whose every reply is new, as a real model's is."""
    numbers = iter(range(1, 1000))

    async def handler(exchange):
        reply = text_chunk(f"r\N{LATIN SMALL LETTER E WITH ACUTE}ply {next(numbers)}")
        await exchange.stream(chunk(reasoning_content="Hm."), reply, finish_chunk())

    return handler


def numbers(replies):
    return [int(reply.split()[-1]) for reply in replies]


def asking(url, *questions, **settings):
    """A scenario that puts each (session, prompt) in turn."""
    agent = Agent(OpenAIChat("fake", base_url=url, api_key=KEY, retries=0), **settings)

    async def scenario(runtime):
        return [(await runtime.session(agent, id=id).run(text)).text for id, text in questions]

    return scenario


QUESTIONS = [("a", "Secret question"), ("b", "Secret question"), ("a", "And then?")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "replies.jsonl"


@pytest.fixture
def provider():
    with serving(numbering()) as provider:
        yield provider


@pytest.fixture
def recorded(provider, path):
    scenario = asking(provider.url, *QUESTIONS)
    simulate(scenario, recording=Recording(path, record=True))
    provider.requests.clear()
    return scenario


def test_what_is_recorded_once_is_simulated_with_the_server_gone(path):
    with serving(numbering()) as provider:
        scenario = asking(provider.url, *QUESTIONS)
        live = simulate(scenario, recording=Recording(path, record=True))
    assert numbers(live.result) == [1, 2, 3]
    assert len(provider.requests) == 3

    before = path.read_bytes()
    assert simulate(scenario, recording=Recording(path)).digest == live.digest
    faults = Faults(model_latency=0.5, slow_store=0.5)
    assert explore(scenario, seeds=10, faults=faults, recording=Recording(path)).faults > 0
    assert path.read_bytes() == before


def test_no_key_or_prompt_is_stored(path):
    sent, answer = [], numbering()

    async def handler(exchange):
        sent.append(f"{exchange.target} {exchange.headers['authorization']}")
        await answer(exchange)

    with serving(handler) as provider:
        with_login = provider.url.replace("//", "//me:hunter2hunter2@")
        for id, url in [("a", f"{provider.url}?token=query-secret"), ("b", with_login)]:
            scenario = asking(url, (id, "Secret question"), instructions="Secret orders")
            simulate(scenario, recording=Recording(path, record=True))
    assert KEY in sent[0] and "query-secret" in sent[0]
    text = path.read_text()
    assert text.count("Hm.") == 2
    for secret in (KEY, "query-secret", "hunter2", sent[1].split()[-1], "Secret"):
        assert secret not in text


def test_a_refusal_is_a_clear_error_without_the_key_and_is_not_recorded(path):
    async def refuse(exchange):
        await exchange.respond(401, {"error": {"message": f"Bad key {KEY}"}})

    with serving(refuse) as provider, pytest.raises(SimulationError) as raised:
        simulate(asking(provider.url, ("a", "Hi")), recording=Recording(path, record=True))
    assert "openai:fake could not be recorded" in str(raised.value)
    assert KEY not in str(raised.value)
    assert path.read_bytes() == b""


class Remote(Model):
    """It has an endpoint, so it is recorded."""

    def __init__(self, *attempts, timeout=None, runs_on="trio"):
        super().__init__("remote", endpoint="far", max_concurrency=None, timeout=timeout, retries=1)
        self.attempts, self.runs_on = list(attempts), runs_on

    async def reply(self, request, show, connections):
        return await self.attempts.pop(0)()


def record(model, path):
    request = ModelRequest(instructions="", messages=History([Message("user", "Hi")]), tools=())
    return Playback(Recording(path, record=True)).reply("a", model, request).text


async def answer():
    return Reply(text="Hello")


def refusal(retry_after):
    async def refuse():
        raise ModelError("Slow down.", kind="rate_limit", retry_after=retry_after)

    return refuse


@pytest.mark.parametrize("first", [trio.sleep_forever, refusal(-1)])
def test_recording_retries_what_a_run_would(path, first):
    assert record(Remote(first, answer, timeout=0.01), path) == "Hello"


@pytest.mark.parametrize("attempts", [[refusal(3600)], [refusal(0), refusal(0)]])
def test_recording_gives_up_when_a_run_would(path, attempts):
    with pytest.raises(SimulationError, match="remote could not be recorded: Slow down"):
        record(Remote(*attempts, answer), path)


def test_a_model_written_for_asyncio_is_recorded_there(path):
    async def on_asyncio():
        return await asyncio.create_task(answer())

    async def scenario(runtime):
        agent = Agent(Remote(on_asyncio, runs_on="asyncio"))
        return (await runtime.session(agent).run("Hi")).output

    assert simulate(scenario, recording=Recording(path, record=True)).result == "Hello"


def test_replies_belong_to_their_session_whatever_the_order(provider, path, recorded):
    swapped = asking(provider.url, QUESTIONS[1], QUESTIONS[0])
    assert numbers(simulate(swapped, recording=Recording(path)).result) == [2, 1]


def test_a_request_that_is_repeated_has_a_reply_for_each_occurrence(provider, path):
    agent = Agent(OpenAIChat("fake", base_url=provider.url, api_key=KEY))

    async def scenario(runtime):
        return (await runtime.session(agent, id="a").run("Hi")).text

    def reply(cuts, **mode):
        faults = [f"cut_stream@a/prompt_1/try_{n + 1}=halfway" for n in range(cuts)]
        trace = simulate(scenario, faults=faults, recording=Recording(path, **mode))
        assert len(trace.faults) == cuts
        return trace.result

    assert numbers([reply(1, record=True)]) == [2]
    assert [json.loads(line)["occurrence"] for line in path.read_text().splitlines()] == [1, 2]
    # Offline, an occurrence past the last gets the last.
    assert numbers([reply(0), reply(1), reply(2)]) == [1, 2, 2]
    assert len(provider.requests) == 2


def test_children_keep_their_replies_under_every_seed(path):
    answer = numbering()

    async def handler(exchange):
        body = exchange.body
        if not body.get("tools"):
            await answer(exchange)
        elif body["messages"][-1]["role"] == "user":
            calls = [call_chunk("child", {"task": "Same"}, id=f"c{n}", index=n) for n in range(2)]
            await exchange.stream(*calls, finish_chunk("tool_calls"))
        else:
            results = " ".join(message["content"] for message in body["messages"][-2:])
            await exchange.stream(text_chunk(results), finish_chunk())

    async def scenario(runtime):
        replies = {}

        async def ask(id):
            replies[id] = (await runtime.session(parent, id=id).run("Go")).text

        async with trio.open_nursery() as nursery:
            for id in "ab":
                nursery.start_soon(ask, id)
        return replies

    with serving(handler) as provider:
        model = OpenAIChat("fake", base_url=provider.url, api_key=KEY)
        parent = Agent(model, name="parent", tools=[Agent(model, name="child").as_tool()])
        live = simulate(scenario, recording=Recording(path, record=True)).result
    assert len(provider.requests) == 8
    assert live["a"] != live["b"]

    recording, faults = Recording(path), Faults(model_latency=0.5)
    traces = [simulate(scenario, seed=n, faults=faults, recording=recording) for n in range(8)]
    assert all(trace.result == live for trace in traces)
    assert len({tuple((run.id, run.session) for run in trace.runs) for trace in traces}) > 1


STUDY = """
import sys
from greenroom import Agent, Image, Message, ModelError, ModelSettings, OpenAIChat
from greenroom.simulation import Recording, simulate

async def scenario(runtime):
    agent = Agent(OpenAIChat("fake", base_url=sys.argv[1], api_key="none"))
    for number in range(5):
        await runtime.session(agent, id=f"s{number}").run(f"Question {number}")

simulate(scenario, recording=Recording(sys.argv[2], record=True))
"""


def test_a_study_that_is_killed_pays_only_for_what_is_missing(path):
    answer, halfway = numbering(), threading.Event()

    async def handler(exchange):
        if len(provider.requests) == 3:
            halfway.set()
            await exchange.hang()
        else:
            await answer(exchange)

    with serving(handler) as provider:
        command = [sys.executable, "-c", STUDY, provider.url, path]
        with subprocess.Popen(command) as study:
            halfway.wait(120)
            study.kill()
        assert study.returncode == -signal.SIGKILL
        subprocess.run(command, check=True, timeout=120)
    asked = [body["messages"][-1]["content"] for body in provider.requests]
    assert numbers(asked) == [0, 1, 2, 2, 3, 4]


def test_a_last_line_torn_anywhere_is_as_if_it_were_not_there(path, recorded):
    whole = path.read_bytes()
    call = ToolCall(name="f", arguments_json='{"a": {"b": "\\n"}}', unfinished=True)
    reply = Reply(text='\x1b "\N{GRINNING FACE}"\n', calls=(call,), input_tokens=120)
    Recording(path, record=True)._add(("z", "digest", 10), reply)
    last = path.read_bytes().removeprefix(whole)
    for length in range(len(last)):
        path.write_bytes(whole + last[:length])
        assert len(Recording(path)._replies) == (4 if length == len(last) - 1 else 3)


@pytest.mark.parametrize(("old", "new"), [(b"}}\n", b"},}\n"), (b"}\n", b"},\n"), (b"\n", b"\r")])
def test_a_line_spoilt_by_an_edit_is_refused_and_not_skipped(path, recorded, old, new):
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(SimulationError, match="mend the line"):
        Recording(path)


def test_a_torn_line_is_paid_for_again_and_spoils_no_other(provider, path, recorded):
    path.write_bytes(path.read_bytes()[:-20])
    simulate(recorded, recording=Recording(path, record=True))
    assert numbers(simulate(recorded, recording=Recording(path)).result) == [1, 2, 4]
    assert len(provider.requests) == 1


def test_a_recording_sees_what_another_adds(provider, path):
    first, second = Recording(path, record=True), Recording(path, record=True)
    scenario = asking(provider.url, ("a", "Hi"))
    assert simulate(scenario, recording=first).result == simulate(scenario, recording=second).result
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.rstrip(),
        lambda data: b"\n" + data.replace(b"\n", b" \n\n"),
        lambda data: "\n".join(
            json.dumps(json.loads(line), sort_keys=True) for line in data.splitlines()
        ).encode(),
    ],
    ids=["crlf", "bom", "no-last-newline", "blank-lines", "reformatted"],
)
def test_a_file_that_an_editor_has_saved_still_plays(path, recorded, resave):
    path.write_bytes(resave(path.read_bytes()))
    assert numbers(simulate(recorded, recording=Recording(path)).result) == [1, 2, 3]


@pytest.mark.parametrize("record", [False, True])
@pytest.mark.parametrize(
    "content",
    [
        b"My notes\n",
        b"no newline",
        b'{"role": "user"}\n',
        b'{\n  "format": 1\n}\n',
        b'{"format":"mp3", // a comment\n',
        b'{"format":2,"session":"a"}\n',
        b'{"format":1,"session":"a"}\n',
        b"SQLite format 3\0\xff\xfe",
        pytest.param(b"[" * 100_000, id="deep"),
        '{"format":1}\n'.encode("utf-16"),
    ],
)
def test_a_file_that_is_not_a_recording_is_refused_untouched(path, content, record):
    path.write_bytes(content)
    with pytest.raises(SimulationError, match="not a recorded reply"):
        Recording(path, record=record)
    assert path.read_bytes() == content


def test_a_bad_path_is_refused_before_anything_is_paid_for(tmp_path, path):
    with pytest.raises(SimulationError, match=r"no recording at .*record=True"):
        Recording(path)
    assert not path.exists()
    with pytest.raises(SimulationError, match="no recording at"):
        Recording(tmp_path, record=True)
    path.touch()
    with pytest.raises(SimulationError, match="Cannot write"):
        Recording(path / "below.jsonl", record=True)


@pytest.mark.parametrize(
    ("question", "settings", "cause"),
    [
        (("a", "Something else"), {}, "change to the agent"),
        (QUESTIONS[0], {"instructions": "Be brief."}, "change to the agent"),
        (("c", "Secret question"), {}, "Another session made it"),
    ],
)
def test_a_request_that_was_not_recorded_is_an_error_and_is_not_sent(
    provider, path, recorded, question, settings, cause
):
    with pytest.raises(SimulationError, match=f"no reply .* '{question[1]}'.*{cause}.*record=True"):
        simulate(asking(provider.url, question, **settings), recording=Recording(path))
    assert provider.requests == []


def test_a_network_model_without_a_recording_is_an_error_and_is_not_called(provider):
    with pytest.raises(SimulationError, match=r"network model openai:fake.*record=True"):
        explore(asking(provider.url, ("a", "Hi")), check=False)
    assert provider.connections == 0


def test_a_recording_keeps_reasoning_and_the_tokens_of_the_cache(path):
    async def handler(exchange):
        details = {"cached_tokens": 4, "cache_write_tokens": 2}
        usage = {"prompt_tokens": 9, "completion_tokens": 1, "prompt_tokens_details": details}
        await exchange.stream(chunk(reasoning_content="Hm."), finish_chunk() | {"usage": usage})

    request = ModelRequest(instructions="", messages=History([Message("user", "Hi")]), tools=())
    with serving(handler) as provider:
        model = OpenAIChat("fake", base_url=provider.url)
        Playback(Recording(path, record=True)).reply("a", model, request)
    reply = Playback(Recording(path)).reply("a", model, request)
    assert (reply.cached_tokens, reply.cache_write_tokens, reply.opaque[0].data) == (4, 2, "Hm.")


def test_other_images_or_settings_make_another_request(provider, path):
    def number(*images, record=False, **settings):
        model = OpenAIChat("fake", base_url=provider.url, settings=ModelSettings(**settings))
        messages = History([Message("user", "What is this?", images=images)])
        request = ModelRequest(instructions="", messages=messages, tools=())
        [found] = numbers(
            [Playback(Recording(path, record=record)).reply("a", model, request).text]
        )
        return found

    cat, dog = Image.from_bytes(b"GIF89a cat"), Image.from_bytes(b"GIF89a dog")
    assert [number(*images, record=True) for images in ([], [cat], [dog])] == [1, 2, 3]
    assert number(cat, temperature=0, record=True) == 4
    assert [number(dog), number(cat, extra_headers={"x-key": KEY}), number()] == [3, 2, 1]
    assert cat.base64 not in path.read_text("utf-8")
