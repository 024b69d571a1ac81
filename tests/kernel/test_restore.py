"""Checkpoints and snapshots."""

import pytest

from greenroom.kernel import (
    ApprovalResult,
    FaultCode,
    FaultError,
    Kernel,
    Message,
    PreloadHistory,
    StartRun,
    TransactionalKernel,
)


def incompatible(cause=""):
    return pytest.raises(FaultError, match=rf"^{FaultCode.SNAPSHOT_INCOMPATIBLE}: .*{cause}")


def open_a_busy_turn(host):
    """Leave a result, a request with its timer and a held message waiting."""
    finished, gated = host.reply(host.start(turns=1), "look", "pay")
    host.result(finished)
    host.send(PreloadHistory(messages=(Message("user", "held"),)))
    request, _ = host.gate(gated, expires_in_ms=100)
    return request


def finish_the_run(host, request):
    host.now_ms += 50
    edit = ApprovalResult(effect_id=request.id, approved=True, arguments_json='{"n":1}')
    [done] = host.reply(*host.result(*host.send(edit)), text="done")
    return done


def test_a_checkpoint_and_the_inputs_after_it_give_the_live_state_again_and_again(host):
    request = open_a_busy_turn(host)
    checkpoint, history = host.kernel.checkpoint(), host.kernel.history
    assert (checkpoint.step_seq, checkpoint.message_count) == (6, 2)
    finish_the_run(host, request)
    for _ in range(2):
        restored = Kernel.restore(checkpoint, history)
        assert [restored.step(input) for input in host.inputs[6:]][-1] == host.last
        assert (restored.checkpoint(), restored.history) == host.state()


def test_a_pending_prompt_is_left_out_of_a_checkpoint_and_rebuilt(host):
    [ask] = host.send(StartRun(text="a long question"))
    checkpoint = host.kernel.checkpoint()
    assert "a long question" not in repr(checkpoint)
    assert Kernel.restore(checkpoint, list(host.kernel.history)).pending == {ask.id: ask}
    assert host.kernel.pending[ask.id].messages == [Message("user", "a long question")]


@pytest.mark.parametrize("count", [0, 2])
def test_a_checkpoint_needs_exactly_its_messages(host, count):
    host.start()
    with incompatible(f"refers to 1 messages, not {count}"):
        Kernel.restore(host.kernel.checkpoint(), [Message("user", "go")] * count)


def test_a_snapshot_keeps_open_work_and_both_windows(transactional):
    host, live = transactional, transactional.kernel
    request = open_a_busy_turn(host)
    host.kernel = TransactionalKernel.restore(live.snapshot())
    assert host.kernel.diagnostics() == live.diagnostics()
    host.send(host.inputs[2].event)
    assert host.last.step_seq == 3
    assert finish_the_run(host, request).result.waited_ms == 50
    assert [live.step(sent) for sent in host.inputs] == list(map(host.kernel.step, host.inputs))
    assert host.kernel.snapshot() == live.snapshot()


def test_a_new_kernel_has_a_snapshot():
    kernel = TransactionalKernel()
    assert TransactionalKernel.restore(kernel.snapshot()).diagnostics() == kernel.diagnostics()


def test_a_snapshot_holds_no_copy_of_a_prompt(transactional):
    ask = transactional.start()
    copies = transactional.kernel.snapshot().count(b'"go"')
    for tool in ["look", "pay"] * 5:
        [call] = transactional.reply(ask, tool)
        [ask] = transactional.result(call)
    assert transactional.kernel.snapshot().count(b'"go"') == copies


def test_any_changed_byte_or_cut_is_noticed(transactional):
    transactional.start()
    snapshot = transactional.kernel.snapshot()
    for at, byte in enumerate(snapshot):
        for damaged in (snapshot[:at], snapshot[:at] + bytes([byte ^ 1]) + snapshot[at + 1 :]):
            with incompatible():
                TransactionalKernel.restore(damaged)


def test_another_version_is_refused_by_number():
    newer = TransactionalKernel().snapshot().replace(b'_version":2', b'_version":3')
    with incompatible("version 3, not 2"):
        TransactionalKernel.restore(newer)


@pytest.mark.parametrize(
    "data",
    [b"null", b"{}", b"\xff", b'{"body":' + b"[" * 100_000],
    ids=["null", "empty", "binary", "deep"],
)
def test_what_is_no_snapshot_is_refused(data):
    with incompatible():
        TransactionalKernel.restore(data)
