import pytest
import trio

from greenroom.effects._failures import contain


def test_only_a_group_of_one_is_unwrapped():
    error = SystemExit()
    assert contain(error) is error
    assert contain(BaseExceptionGroup("", [BaseExceptionGroup("", [error])])) is error
    pair = BaseExceptionGroup("", [error, KeyError()])
    assert contain(pair) is pair


@pytest.mark.parametrize("kind", [KeyboardInterrupt, GeneratorExit])
async def test_an_interrupt_outranks_cancellation(kind, caplog):
    with trio.CancelScope() as scope:
        scope.cancel()
        with pytest.raises(trio.Cancelled) as cancelled:
            await trio.lowlevel.checkpoint()
    with pytest.raises(kind):
        contain(BaseExceptionGroup("", [cancelled.value, KeyError(), kind()]))
    assert [record.exc_info[0] for record in caplog.records] == [KeyError]
