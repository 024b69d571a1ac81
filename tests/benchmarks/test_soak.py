"""The soak's errands, once each, and its judgement of samples."""

import pytest
import trio

from greenroom import open_runtime


async def test_each_errand_ends_as_the_soak_expects(tmp_path):
    from harness import provider
    from soaking import desk
    from soaking.errands import ERRANDS

    endings = {}

    async def run(errand):
        outcome = await errand(runtime, runtime.session(agent))
        endings[errand] = outcome and outcome.termination

    with provider.running() as url:
        agent = desk.build(url)
        async with (
            open_runtime(store=f"sqlite:///{tmp_path}/soak.db") as runtime,
            trio.open_nursery() as nursery,
        ):
            for errand in ERRANDS:
                nursery.start_soon(run, errand)
    assert endings == ERRANDS


@pytest.mark.parametrize(
    "gauge", ["resident_kib", "heap_blocks", "tasks", "threads", "descriptors"]
)
def test_a_steady_rise_is_a_leak_but_warming_up_and_spikes_are_not(gauge):
    from soaking import gauges

    flat, allowed = gauges.Sample(0, 0, 0, 0, 0), getattr(gauges.ALLOWED_RISE, gauge)

    def rising(shape):
        samples = [flat._replace(**{gauge: allowed * shape(step)}) for step in range(80)]
        return gauges.rising(*gauges.early_and_late(samples))

    assert rising(lambda step: step / 30) == [gauge]
    assert rising(lambda step: min(step, 20)) == []
    assert rising(lambda step: 50 if step > 75 else 0) == []
