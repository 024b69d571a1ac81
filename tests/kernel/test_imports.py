"""The kernel stands alone."""

import subprocess
import sys

DRIVE = """
import sys
from greenroom.kernel import *

for kernel in Kernel(), TransactionalKernel():
    [ask] = kernel.step(Input(operation_id="s", event_id="1", event=StartRun(text="hi"))).effects
    answer = ProviderResult(effect_id=ask.id, reply=Reply(text="hello"))
    [done] = kernel.step(Input(operation_id="s", event_id="2", event=answer)).effects
    assert done.result.text == "hello"
    if isinstance(kernel, Kernel):
        assert "cattrs" not in sys.modules
assert len(TransactionalKernel.restore(kernel.snapshot()).history) == 2
print(*sys.modules)
"""


def test_importing_and_driving_it_loads_no_trio_and_no_other_layer():
    run = subprocess.run([sys.executable, "-c", DRIVE], capture_output=True, text=True, timeout=60)
    assert run.returncode == 0, run.stderr
    modules = run.stdout.split()
    assert "trio" not in modules
    assert {name.split(".")[1] for name in modules if name.startswith("greenroom.")} == {
        "_logs",
        "_text",
        "kernel",
    }
