import shlex

import pytest

# Loaded now, since pytester forgets the modules that a run in this process imports.
import greenroom.simulation._search.seeds
import greenroom.simulation._search.sweeps  # noqa: F401

pytest_plugins = ["pytester"]

PRELUDE = """
import pytest, trio
from greenroom import Agent
from greenroom.simulation import *

async def greet(runtime):
    return (await runtime.session(Agent(ScriptedModel(["Hi"]))).run("Hello")).text

async def unlucky(runtime):
    assert runtime.random.random() < 0.9

def seeds_explored(**options):
    seen = set()
    explore(greet, invariants=[lambda trace: seen.add(trace.seed)], **options)
    return sorted(seen)
"""


@pytest.fixture
def run(pytester, monkeypatch):
    # Others' plugins are slow to load, and import what ours must not.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(source, *arguments, afresh=False):
        pytester.makepyfile(test_it=source)
        options = ["-p", "greenroom", "-W", "error"]
        if afresh:
            return pytester.runpytest_subprocess(*options, *arguments, timeout=120)
        return pytester.runpytest_inprocess("--assert=plain", *options, *arguments)

    return run


@pytest.mark.parametrize(
    ("options", "explored", "default"),
    [
        ([], [0, 1], 0),
        (["--greenroom-seed", "41"], [41], 41),
        (["--greenroom-seeds", "4"], [0, 1, 2, 3], 0),
        (["--greenroom-seeds=4", "--greenroom-seed=0"], [0], 0),
    ],
)
def test_the_options_replace_seeds(run, options, explored, default):
    source = f"""
def test_it():
    assert seeds_explored(seeds=2) == {explored}
    assert simulate(greet).seed == {default}
    assert simulate(greet, seed=7).seed == 7
    swept = set()
    cancel_everywhere(greet, invariants=[lambda trace: swept.add(trace.seed)])
    assert swept == {{{default}}}
"""
    run(PRELUDE + source, *options).assert_outcomes(passed=1)


@pytest.mark.parametrize(
    "option", ["--greenroom-seed=-1", "--greenroom-seed=x", "--greenroom-seeds=0"]
)
def test_a_bad_option_is_a_usage_error(run, option):
    result = run("def test_it(): pass", option)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert option.partition("=")[0] in result.stderr.str()
    assert "Traceback" not in result.stderr.str()


def test_a_failure_says_how_to_rerun_it_and_that_works(run):
    source = """
@pytest.mark.parametrize("name", ["it's spaced"])
def test_it(name):
    explore(unlucky, seeds=range(100, 200))

def test_plain_failure():
    assert False

def test_nothing_tried():
    explore(greet, seeds=0)
"""
    first = run(PRELUDE + source)
    first.assert_outcomes(failed=3)
    [command] = {line.lstrip("E ") for line in first.outlines if "--greenroom-seed" in line}
    program, *arguments = shlex.split(command)
    seed = int(arguments[-1].removeprefix("--greenroom-seed="))
    assert program == "pytest" and seed >= 100

    # With the search gone from the test, only the option can lead back to that seed.
    again = run(PRELUDE + source.replace("range(100, 200)", "[]"), *arguments)
    again.assert_outcomes(failed=1)
    for result in (first, again):
        result.stdout.fnmatch_lines([f"*Seed {seed} fails with no fault."])


def test_the_rerun_line_works_from_where_pytest_was_started(pytester, monkeypatch):
    pytester.makeini("[pytest]")
    pytester.makepyfile(**{"below/test_it": PRELUDE + "def test_it(): explore(unlucky)"})
    monkeypatch.chdir("below")
    result = pytester.runpytest_inprocess("--assert=plain")  # The plugin loads by itself.
    result.stdout.fnmatch_lines(["* pytest test_it.py::test_it --greenroom-seed=*"])


def test_a_failure_inside_a_nursery_says_so_too(run):
    source = """
@pytest.mark.trio
async def test_it():
    async with trio.open_nursery():
        explore(unlucky)
"""
    result = run(PRELUDE + source, "-p", "trio")
    result.stdout.fnmatch_lines(["*pytest test_it.py::test_it --greenroom-seed=*"])


@pytest.mark.parametrize("trio_mode", [True, False])
def test_it_gets_on_with_pytest_trio_and_hypothesis(run, trio_mode):
    mark = "" if trio_mode else "@pytest.mark.trio"
    source = f"""
from hypothesis import given, settings, strategies
from trio._core import _run

DIGEST = simulate(greet, seed=3).digest
few = settings(max_examples=5, deadline=None, database=None)

@pytest.fixture(autouse=True, params=[True, False])
def switches(request, monkeypatch):
    monkeypatch.setattr(_run, "_ALLOW_DETERMINISTIC_SCHEDULING", request.param)
    shuffler = _run._r
    yield
    assert _run._r is shuffler and _run._ALLOW_DETERMINISTIC_SCHEDULING is request.param

def test_sync():
    assert simulate(greet, seed=3).digest == DIGEST

def test_after_a_failure():
    with pytest.raises(SimulationFailure):
        explore(unlucky, seeds=100)

{mark}
async def test_async(autojump_clock, nursery):
    nursery.start_soon(trio.sleep_forever)
    await trio.sleep(100)
    assert simulate(greet, seed=3).digest == DIGEST
    await trio.sleep(100)
    assert trio.current_time() == 200

@few
@given(strategies.integers())
def test_hypothesis(number):
    assert simulate(greet, seed=3).digest == DIGEST

{mark}
@few
@given(strategies.integers())
async def test_async_hypothesis(number):
    await trio.lowlevel.checkpoint()
    assert simulate(greet, seed=3).digest == DIGEST
"""
    plugins = "-p", "trio", "-p", "hypothesispytest"
    run(PRELUDE + source, *plugins, "-o", f"trio_mode={trio_mode}", afresh=True).assert_outcomes(
        passed=10
    )


def test_it_needs_no_pytest_trio(run):
    source = "def test_it(): assert seeds_explored() == [5]"
    run(PRELUDE + source, "-p", "no:trio", "--greenroom-seed=5", afresh=True).assert_outcomes(
        passed=1
    )


def test_loading_it_loads_nothing_else_even_when_a_test_fails(run):
    source = """
import sys

def test_fails():
    assert False

def test_modules():
    loaded = {name for name in sys.modules if name.startswith(("greenroom", "trio", "msgspec"))}
    assert loaded == {"greenroom", "greenroom._logs", "greenroom._text", "greenroom._pytest_plugin"}
"""
    result = run(source, afresh=True)
    result.assert_outcomes(failed=1, passed=1)
