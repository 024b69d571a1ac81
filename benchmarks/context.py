"""Measure a long run in a small window, on SQLite.

    python benchmarks/context.py [--turns 5000] [--window 8000] [--scale 1] [--seed 0]

The model is a fake in this process, which refuses a prompt that is too long or ill-paired.
The exit status is 1 if a target is missed.
"""

import argparse
import gc
import json
import random
import sys
import tempfile
import time
import tracemalloc

import trio

from greenroom import Agent, Limits, ModelError, open_runtime
from greenroom.effects._models.model import Model
from greenroom.kernel import Reply, StopReason, ToolCall

TASK = "Audit every record in the ledger, and report what is wrong."
VAST = 5_000_000
# The share of results that have from so many bytes to so many.
SIZES = {(10, 200): 50, (200, 1000): 30, (1000, 4000): 14, (4000, 20_000): 5, (20_000, 200_000): 1}
LINE = "2031-04-07 entry 48213 account north/ledger.csv was checked against its receipt\n"


def count(request):
    """Stricter than the kernel's estimate: 3.5 characters a token, and 4 for each part."""
    parts = [request.instructions]
    parts += [tool.name + tool.description + tool.schema_json for tool in request.tools]
    for message in request.messages:
        parts += [message.text, *(call.name + call.arguments_json for call in message.calls)]
    return sum(4 + int(len(part) / 3.5) for part in parts)


def is_paired(messages):
    owed = []
    for message in messages:
        if message.call_id != (owed.pop(0) if owed else None):
            return False
        owed += [call.id for call in message.calls]
    return not owed and messages[0].role == "user"


class Provider(Model):
    """Works for so many turns, with five vast results among them. It keeps one prompt."""

    def __init__(self, *, turns, window, scale=1, seed=0, on_turn=lambda turn: None):
        super().__init__(
            "fake",
            endpoint=None,
            max_concurrency=None,
            timeout=None,
            retries=0,
            context_window=window,
        )
        self.calls = self.warm = self.refused = self.largest = self.without_task = 0
        self._turns, self._scale, self._on_turn = turns, scale, on_turn
        self._random = random.Random(seed)
        self._last = []

    async def reply(self, request, show, connections):
        tokens, messages = count(request), list(request.messages)
        if tokens > self.context_window:
            self.refused += 1
            raise ModelError("The prompt is too long.", kind="overflow")
        if not is_paired(messages):
            raise ModelError("A call and its result are apart.", kind="bad_request")
        stable = messages[:-1] if request.messages.state_turn else messages
        prompt = [request.instructions, request.tools, *stable]
        self.warm += bool(self._last) and prompt[: len(self._last)] == self._last
        self.without_task += messages[0].text != TASK
        self.largest, self._last = max(self.largest, tokens), prompt
        self._on_turn(self.calls)
        self.calls += 1
        if self.calls > self._turns:
            return Reply(text="The audit is done.", input_tokens=tokens)
        text = "That matches so far, so I will read the next record." * self._random.randrange(3)
        return Reply(
            text=text, calls=self._next_calls(), stop=StopReason.TOOL_CALLS, input_tokens=tokens
        )

    def _next_calls(self):
        ranges = self._random.choices(
            list(SIZES), list(SIZES.values()), k=3 if self._random.random() < 0.1 else 1
        )
        sizes = [int(self._random.randint(*each) * self._scale) for each in ranges]
        if self.calls % (self._turns // 5) == self._turns // 10:
            sizes[0] = VAST
        return tuple(
            ToolCall(name="read", arguments_json=json.dumps({"record": self.calls, "size": size}))
            for size in sizes
        )


async def read(record: int, size: int) -> str:
    """Read a record of the ledger."""
    return (f"Record {record}\n" + LINE * (size // len(LINE) + 1))[:size]


async def audit(provider, folder):
    agent = Agent(
        provider, instructions="You are an auditor.", tools=[read], limits=Limits(turns=10**6)
    )
    async with open_runtime(store=f"sqlite:///{folder}/audit.db") as runtime:
        return await runtime.session(agent).run(TASK)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=5000)
    parser.add_argument("--window", type=int, default=8000)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the usual results")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.turns < 20:
        parser.error("give at least 20 turns")
    heaps = []

    def on_turn(turn):
        if turn and turn % (options.turns // 5) == 0:
            gc.collect()
            heaps.append(tracemalloc.get_traced_memory()[0] / 2**20)
            seconds = time.process_time()
            print(f"turn {turn:>6,}: {heaps[-1]:5.2f} MiB of heap, {seconds:5.1f} s of CPU")

    provider = Provider(**vars(options), on_turn=on_turn)
    tracemalloc.start()
    with tempfile.TemporaryDirectory(prefix="greenroom-context-") as folder:
        outcome = trio.run(audit, provider, folder)
    warm = provider.warm / provider.calls
    print(f"{outcome.termination} after {provider.calls:,} calls; {provider.refused} were refused")
    print(f"the largest prompt had {provider.largest:,} tokens of {options.window:,}")
    print(f"{warm:.1%} of prompts, less their state turn, extend the one before (target: 90%)")
    has_finished = outcome.termination == "completed" and not provider.without_task
    return 0 if has_finished and warm >= 0.9 and heaps[-1] < heaps[0] + 1 else 1


if __name__ == "__main__":
    sys.exit(main())
