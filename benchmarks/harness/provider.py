"""A scripted provider of Chat Completions on loopback, in a process of its own.

A user's message is the script, such as "add add": the tools to call, one to a reply, before the
answer "done". `name=text` passes that text as the argument `task`, with commas for spaces. `add`
adds 1 to the last result. Every reply streams as 20 events, each written by itself.

It needs only the standard library, so that it runs in any peer's venv.
"""

import asyncio
import json
import random
import resource
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise, takewhile

EVENTS = 20
_SECONDS_BETWEEN_EVENTS = 0.001
_DESCRIPTORS = 4096
_FAULTS = ("rate limit", "server error", "hang up", "break off", "stall", "garbage")
_STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
)


@contextmanager
def running(*, fault_rate: float = 0.0) -> Iterator[str]:
    """The base URL of a provider that fails this share of its requests."""
    # Both processes need a descriptor for each stream, and the usual limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < _DESCRIPTORS:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(_DESCRIPTORS, hard), hard))
    # With -P its neighbours hide no module. It ends when its input does, so it never outlives us.
    command = [sys.executable, "-P", __file__, str(fault_rate)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1"


def _text(message: dict) -> str:
    content = message["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _next_call(messages: list[dict]) -> tuple[str, dict] | None:
    since_user = list(takewhile(lambda message: message["role"] != "user", reversed(messages)))
    results = [_text(message) for message in since_user if message["role"] == "tool"]
    script = _text(messages[-len(since_user) - 1]).split()
    if len(results) >= len(script):
        return None
    name, _, task = script[len(results)].partition("=")
    if name == "add":
        return name, {"a": int(results[0]) if results and results[0].isdigit() else 0, "b": 1}
    return name, {"task": task.replace(",", " ")} if task else {}


def _pieces(text: str, count: int) -> list[str]:
    cuts = [len(text) * number // count for number in range(count + 1)]
    return [text[start:end] for start, end in pairwise(cuts)]


def _deltas(messages: list[dict], count: int) -> list[dict]:
    """Text word by word, and then any call: its name, and its arguments in four pieces."""
    call = _next_call(messages)
    if call is None:
        return [*[{"content": "so, "}] * (count - 1), {"content": "done"}]
    name, arguments = call
    head = {"id": f"call_{len(messages)}", "type": "function"}
    fragments = [head | {"function": {"name": name, "arguments": ""}}]
    fragments += [{"function": {"arguments": part}} for part in _pieces(json.dumps(arguments), 4)]
    words = [{"content": "so, "}] * (count - len(fragments))
    return words + [{"tool_calls": [{"index": 0, **fragment}]} for fragment in fragments]


def _events(request: dict) -> list[str]:
    """The first has the role, and the last three the finish reason, the usage and the end."""
    deltas = [{"role": "assistant", "content": ""}, *_deltas(request["messages"], EVENTS - 4)]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    reason = "tool_calls" if "tool_calls" in deltas[-1] else "stop"
    choices.append({"index": 0, "delta": {}, "finish_reason": reason})
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": request["model"]}
    usage = {"prompt_tokens": 50, "completion_tokens": 16, "total_tokens": 66}
    chunks = [head | {"choices": [choice]} for choice in choices]
    return [*map(json.dumps, [*chunks, head | {"choices": [], "usage": usage}]), "[DONE]"]


def _refusal(status: int, header: str = "") -> bytes:
    body = json.dumps({"error": {"message": "A scripted fault."}})
    return f"HTTP/1.1 {status} No\r\n{header}content-length: {len(body)}\r\n\r\n{body}".encode()


async def _stream(events: list[str], writer: asyncio.StreamWriter) -> None:
    writer.write(_STREAM_HEAD)
    for event in events:
        await asyncio.sleep(_SECONDS_BETWEEN_EVENTS)
        data = f"data: {event}\n\n".encode()
        writer.write(b"%x\r\n%b\r\n" % (len(data), data))
        await writer.drain()


async def _answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, fault: str) -> bool:
    """Answer one request, and say whether the connection can take another."""
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    length = int(head.partition(b"content-length:")[2].split()[0])
    events = _events(json.loads(await reader.readexactly(length)))
    match fault:
        case "rate limit":
            writer.write(_refusal(429, "retry-after-ms: 50\r\n"))
        case "server error":
            writer.write(_refusal(500))
        case "hang up":
            return False
        case "break off" | "stall":
            await _stream(events[: EVENTS // 2], writer)
            if fault == "stall":
                await reader.read()
            return False
        case _:
            await _stream(["{oops", *events] if fault == "garbage" else events, writer)
            writer.write(b"0\r\n\r\n")
    return True


async def _serve(fault_rate: float) -> None:
    dice = random.Random(0)

    def next_fault() -> str:
        return dice.choice(_FAULTS) if dice.random() < fault_rate else ""

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while await _answer(reader, writer, next_fault()):
                pass
        writer.close()

    server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(_serve(float(sys.argv[1])))
