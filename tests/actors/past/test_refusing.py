"""Imports that fail, none of which leaves anything behind."""

import json
from pathlib import Path

import pytest
import trio
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from greenroom import ImportRefused, RunNotFound, open_runtime

LINES = Path(__file__).with_name("version-1.jsonl").read_bytes().splitlines(keepends=True)
KINDS = [json.loads(line)["kind"] for line in LINES]


async def assert_empty(runtime):
    assert [each async for each in runtime.sessions()] == []
    assert await runtime.approvals.pending() == await runtime.doubts.pending() == []
    assert await runtime.idempotency.unsettled() == []
    with pytest.raises(RunNotFound):
        await runtime.get_run(json.loads(LINES[1])["request"]["id"])


async def refusal(runtime, export, **options):
    with pytest.raises(ImportRefused) as caught:
        await runtime.import_session(export, **options)
    await assert_empty(runtime)
    return caught.value


async def test_every_cut_and_every_missing_line(store):
    async with open_runtime(store=store) as runtime:
        for at in range(1, len(LINES)):
            assert "cut short" in str(await refusal(runtime, [*LINES[:at], LINES[at][:20]]))
            missing = await refusal(runtime, [*LINES[:at], *LINES[at + 1 :]])
            assert missing.line == min(at + 1, len(LINES) - 1)
        await runtime.import_session(LINES)


@pytest.mark.parametrize(
    ("export", "line", "words"),
    [
        (b"", 1, "empty"),
        (b"SQLite format 3\0\xff\n", 1, "not a Greenroom export"),
        (iter(lambda: b"x" * 4096, None), 1, "not a Greenroom export"),
        (b'{"kind":"greenroom_export","version":2,"new":1}\n', 1, "Upgrade"),
        (LINES[0].replace(b":1,", b':"1",'), 1, "was changed"),
        ([LINES[0], b"[" * 100_000, b"\n", *LINES[1:]], 2, "not a JSON object"),
        ([LINES[0], LINES[1].replace(b"Hello", b"Hallo"), *LINES[2:]], 2, "was changed"),
        ([*LINES, *LINES], len(LINES) + 1, "one export at a time"),
    ],
    ids=range(8),
)
async def test_the_line_and_the_fix_are_named(export, line, words):
    async with open_runtime() as runtime:
        error = await refusal(runtime, export)
    assert error.line == line and words in str(error)


async def test_an_endless_line_is_refused_at_the_limit():
    def endless():
        yield from LINES[:5]
        while True:
            yield b"x" * 65536

    async with open_runtime() as runtime:
        error = await refusal(runtime, endless(), max_bytes=1_000_000)
    assert error.line == 6 and "max_bytes" in str(error)


async def test_a_fault_of_the_source_is_its_own():
    def closed():
        yield from LINES[:-1]
        raise ValueError("I/O operation on closed file")

    async with open_runtime() as runtime:
        for source, error in [(closed(), ValueError), ("a.jsonl", TypeError), (["x"], TypeError)]:
            with pytest.raises(error):
                await runtime.import_session(source)
            await assert_empty(runtime)


async def test_a_cancel_at_any_point_leaves_all_or_nothing():
    async def cancel_after(passes):
        for _ in range(passes):
            await trio.lowlevel.checkpoint()
        nursery.cancel_scope.cancel()

    async with open_runtime() as runtime:
        for passes in range(1000):
            info = None
            async with trio.open_nursery() as nursery:
                nursery.start_soon(cancel_after, passes)
                info = await runtime.import_session(LINES)
            if info is not None:
                break
            await assert_empty(runtime)
        assert passes > len(LINES) and info.message_count == 4


async def test_a_cancel_leaves_nothing_in_a_database(durable):
    def cancelling():
        yield from LINES[:-1]
        scope.cancel()
        yield LINES[-1]

    async with open_runtime(store=durable) as runtime:
        with trio.CancelScope() as scope:
            await runtime.import_session(cancelling())
        await assert_empty(runtime)


async def test_a_clash_harms_nobody(store, forge):
    def rename(lines):
        lines[:] = json.loads(json.dumps(lines).replace('"acme"', '"evil"'))

    async with open_runtime(store=store) as runtime:
        acme, evil = runtime.for_tenant("acme"), runtime.for_tenant("evil")
        await acme.import_session(LINES)
        for view, export, words in [
            (acme, LINES, "Delete it first"),
            (evil, LINES, "belongs to tenant 'acme'"),
            (evil, forge(LINES, rename), "in use by another session"),
        ]:
            with pytest.raises(ImportRefused, match=words):
                await view.import_session(export)
        assert [each.tenant async for each in runtime.sessions()] == ["acme"]
        assert [line async for line in acme.export_session("ticket")] == LINES


def change(kind, path, value, nth=0):
    def edit(lines):
        target = [line for line in lines if line["kind"] == kind][nth]
        *parents, name = path.split(".")
        for parent in parents:
            target = target[parent]
        target[name] = value

    return edit


def add_letter(event):
    return lambda lines: lines.insert(-2, {"kind": "letter", "run_id": "run_x", "event": event})


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (change("run", "request.session.tenant", "other"), "another session"),
        (change("run", "request.root.id", "other"), "another session"),
        (change("run", "request.session.id", "other", nth=2), "no step before it asks"),
        (change("run", "request.id", "run:x"), "malformed"),
        (change("run", "request.metadata_json", "[]"), "metadata"),
        (change("run", "request.created_ms", 10**17), "out of range"),
        (change("run", "request.key", "first", nth=1), "same key"),
        (change("run", "result.text", "other"), "otherwise"),
        (change("step", "run_id", "run_x"), "no unfinished run"),
        (change("step", "observations", [], nth=-1), "not what its event leads to"),
        (change("step", "event", {"kind": "complete_run"}), "not allowed"),
        (change("entry", "hash", "0" * 64), "does not continue"),
        (change("intent", "id", "call_99"), "no such intent"),
        (lambda lines: lines.pop(KINDS.index("intent")), "had started is missing"),
        (change("doubt", "id", "run_x:call_2"), "another session"),
        (change("claim", "key.tenant", "other"), "another session"),
        (change("claim", "token", "run_x:call_2"), "another session"),
        (add_letter({"kind": "cancel_operation"}), "no run of this session"),
        (add_letter({"kind": "approval_result", "effect_id": "x", "approved": True}), "no open"),
    ],
)
async def test_a_forgery(forge, edit, words):
    async with open_runtime() as runtime:
        assert words in str(await refusal(runtime, forge(LINES, edit)))


ODD_VALUES = [None, "", "x", "nan", "\0", -1, 2**63, 1.5, True, [], {}, ["x"], {"x": 1}]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(random=st.randoms(use_true_random=True))
def test_any_forged_value_is_refused_or_leaves_a_store_that_works(forge, random):
    def edit(lines):
        target = random.choice(lines)
        while True:
            key = random.choice(list(target) if isinstance(target, dict) else range(len(target)))
            if not (isinstance(target[key], dict | list) and target[key] and random.random() < 0.9):
                break
            target = target[key]
        target[key] = random.choice(ODD_VALUES)

    async def attempt():
        async with open_runtime() as runtime:
            try:
                await runtime.import_session(forge(LINES, edit))
            except ImportRefused:
                await assert_empty(runtime)
            else:
                assert len([each async for each in runtime.sessions()]) == 1
                assert len(await runtime.approvals.pending()) == 1
                assert len(await runtime.doubts.pending()) == 1

    trio.run(attempt)
