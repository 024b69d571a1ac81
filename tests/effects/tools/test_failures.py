import pytest
import trio

from greenroom import open_runtime
from greenroom.effects import Harness, open_harness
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


@pytest.mark.parametrize("opening", [open_runtime, lambda: open_harness(Harness())])
async def test_a_blocks_own_exception_leaves_as_it_was_raised(opening):
    earlier = OSError()
    with pytest.raises(KeyError) as caught:
        async with opening():
            try:
                raise earlier
            except OSError:
                {}["missing"]
    assert (caught.value.__context__, caught.value.__suppress_context__) == (earlier, False)
