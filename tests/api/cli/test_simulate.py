import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
import trio

from greenroom.simulation import (
    Faults,
    cancel_everywhere,
    cancel_twice_everywhere,
    crash_everywhere,
    deadline_everywhere,
    explore,
)
from support.provider import finish_chunk, open_provider, text_chunk

# Each worker takes a second to start, so only the tests of sharing work out have several.
ALONE = "--jobs=1"

SCENARIOS = """
import os

async def leaky(runtime):
    accounts = {"A": 100, "B": 0}

    async def transfer() -> str:
        accounts["A"] -= 10
        await trio.sleep(1)
        accounts["B"] += 10
        return "ok"

    agent = Agent(ScriptedModel([Call("transfer"), "done"]), tools=[transfer])
    await runtime.session(agent, id="Ann's $HOME").run("Move 10")
    assert sum(accounts.values()) == 100

async def greet(runtime):
    await runtime.session(Agent(ScriptedModel(["Hi"]))).run("Hello")

async def oddly_named(runtime):
    run = await runtime.session(Agent(ScriptedModel(["Hi"], latency=5))).start("Hello")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(trio.sleep, 1, name="it's \\x1b[31m\\\\ $odd")
    assert (await run.wait()).termination == "completed"

async def refunding(runtime):
    outcome = await runtime.session(Agent(FunctionModel(refund_and_echo), tools=[refund])).run(
        "refund"
    )
    assert outcome.text == "heard refunded 12", outcome.text

async def unlucky(runtime):
    print("noise")
    assert runtime.random.random() < 0.95, "long " * 100_000

async def idle(runtime):
    pass

async def online(runtime):
    outcome = await runtime.session(Agent("openai:fake")).run("Hello")
    assert outcome.text == "Hi"

async def stall(runtime):
    os.write(2, b"stalled %d\\n" % os.getpid())
    threading.Event().wait()

async def die(runtime):
    os._exit(0)

async def two(runtime, bank):
    pass

def plain(runtime):
    pass
"""


@pytest.fixture
def shell(shell):
    shell.write("s.py", SCENARIOS)
    return shell


@pytest.fixture
def scenarios(shell):
    variables = {"__name__": "s"}
    exec((shell.folder / "s.py").read_text(), variables)
    return variables


def untimed(text):
    return re.sub(r" in [\d.,]+ s \([\d.,]+ a second\)", "", text)


def story(result):
    """Without the headline, which says how far it was shrunk, and the counts."""
    return result.out.splitlines()[1:-1]


async def replay(shell, result):
    """Paste the replay line into a real shell."""
    line = result.out.partition("Replay:\n")[2].splitlines()[0]
    script = f'greenroom() {{ {shlex.quote(sys.executable)} -m greenroom "$@"; }}; {line}'
    done = await trio.run_process(
        ["bash", "--norc", "-c", script],
        cwd=shell.folder,
        env=shell.env,
        capture_stdout=True,
        check=False,
    )
    assert done.returncode == 1
    assert done.stdout.decode().splitlines()[1:-1] == story(result)
    return line


async def test_it_explores_as_the_library_does(shell, scenarios):
    result = await shell.run("simulate", "s.py:greet", "--seeds", "35", ALONE)
    report = explore(scenarios["greet"], seeds=35, faults=Faults.typical())
    assert result.status == 0
    assert untimed(result.out) == f"35 seeds tried with {report.faults} faults: none failed.\n"
    assert re.fullmatch(r"(\d+%: \d+ seeds? tried with \d+ faults?\n)+", result.err)


async def test_a_thousand_seeds_by_default_under_a_bar_on_a_terminal(shell):
    async with shell.on_terminal("simulate", "s.py:idle", "--no-faults") as command:
        result = await command.finish()
    assert result.status == 0
    assert "\N{BOX DRAWINGS HEAVY HORIZONTAL}" in result.out and "500 seeds" in result.out
    assert untimed(result.out).endswith("1,000 seeds tried with 0 faults: none failed.\n")


async def test_the_lowest_failure_is_told_whatever_the_jobs_and_replays(shell, scenarios):
    one, three = [await shell.run_forked("simulate", "s.py:leaky", "--jobs", jobs) for jobs in "13"]
    assert one.status == three.status == 1
    assert untimed(one.out) == untimed(three.out)
    with pytest.raises(AssertionError) as raised:
        explore(scenarios["leaky"], seeds=1000, faults=Faults.typical())
    seed = raised.value.seed
    assert one.out.splitlines()[0] == raised.value.message.splitlines()[0]
    assert f"\n{seed + 1} seeds tried" in one.out
    assert "await trio.sleep(1)" in one.out

    assert f"--seed {seed} --fault " in await replay(shell, one)
    alone = await shell.run_forked("simulate", "s.py:leaky", "--seed", str(seed))
    assert alone.out.splitlines()[:-1] == one.out.splitlines()[:-1]


async def test_a_replay_line_carries_any_name_through_the_shell(shell):
    (shell.folder / "s.py").rename(shell.folder / "my s.py")
    fault = "cancel@it's \x1b[31m\\ $odd#1:2=run_1"
    result = await shell.run_forked(
        "simulate", "my s.py:oddly_named", "--seed", "0", "--fault", fault
    )
    assert "\x1b" not in result.out
    assert "$odd" in await replay(shell, result)


async def test_a_fault_that_no_longer_strikes_is_pointed_out(shell):
    result = await shell.run_forked(
        "simulate", "s.py:greet", "--seed=1", "--fault=cancel@gone#1:1=run_1"
    )
    assert result.status == 0
    assert "Not every --fault struck" in result.out


async def test_kinds_of_fault_can_be_left_out(shell):
    others = [f"--without={kind}" for kind in attrs.fields_dict(Faults)]
    result = await shell.run_forked("simulate", "s.py:greet", "--seeds=20", ALONE, *others)
    assert (result.status, "20 seeds tried with 0 faults" in result.out) == (0, True)
    result = await shell.run_forked("simulate", "s.py:greet", "--without=crashes")
    assert (result.status, "There is no fault 'crashes'" in result.err) == (1, True)


async def test_prints_and_long_messages_do_not_bury_the_result(shell):
    result = await shell.run_forked("simulate", "s.py:unlucky", "--no-faults", "--jobs", "2")
    assert result.status == 1
    assert "noise" in result.err and "noise" not in result.out
    assert len(result.out) < 13_000
    assert (await replay(shell, result)).endswith("--no-faults")


@pytest.mark.parametrize(
    ("name", "sweep"),
    [
        ("cancel", cancel_everywhere),
        ("deadline", deadline_everywhere),
        ("cancel-twice", cancel_twice_everywhere),
        ("crash", crash_everywhere),
    ],
)
async def test_a_sweep_tries_the_points_that_the_library_does(shell, scenarios, name, sweep):
    result = await shell.run_forked(
        "simulate", "s.py:greet", "--sweep", name, "--seed=5", "--jobs=2"
    )
    report = sweep(scenarios["greet"], seed=5)
    counts = f"{report.runs} points tried with {report.faults} faults"
    assert (result.status, untimed(result.out)) == (0, f"{counts}: none failed.\n")
    assert "points tried" in result.err


async def test_a_sweep_finds_the_leak(shell):
    result = await shell.run_forked("simulate", "s.py:leaky", "--sweep", "crash", ALONE)
    assert result.status == 1
    assert "--fault 'crash@tool transfer" in await replay(shell, result)


async def test_a_sweep_finds_the_leak_of_an_asyncio_tool(shell):
    teller = Path(__file__).parents[3] / "examples" / "asyncio_teller.py"
    result = await shell.run_forked("simulate", f"{teller}:scenario", "--sweep=cancel", ALONE)
    assert "the bank holds 90" in result.out
    assert (await replay(shell, result)).endswith("--runs-on asyncio")


async def test_a_sweep_of_a_scenario_that_fails_unprovoked(shell):
    result = await shell.run_forked("simulate", "s.py:refunding", "--sweep=cancel")
    assert result.status == 1
    assert "fails with no fault" in result.out and "Deadlock" in result.out


async def test_approvals_are_answered_as_asked(shell):
    command = "simulate", "s.py:refunding", "--seeds=2", ALONE, "--no-faults", "--approve"
    assert (await shell.run_forked(*command, "yes")).status == 0
    denied = await shell.run_forked(*command, "no")
    assert "denied" in denied.out
    assert (await replay(shell, denied)).endswith("--approve no")


async def test_the_timeline_is_of_the_failure_or_else_of_the_first_run(shell):
    page = shell.folder / "page.html"
    shell.env["TMPDIR"] = str(scratch := shell.folder / "scratch")
    scratch.mkdir()
    await shell.run_forked("simulate", "s.py:leaky", ALONE, "--html", "page.html")
    assert "greenroom simulate s.py:leaky --seed" in page.read_text()
    result = await shell.run_forked(
        "simulate", "s.py:greet", "--seeds=30", ALONE, "--html", "page.html"
    )
    assert result.status == 0
    assert "Seed 0" in page.read_text() and "leaky" not in page.read_text()
    assert list(scratch.iterdir()) == []


async def test_a_reply_is_paid_for_once_and_then_replayed(shell):
    async def handler(exchange):
        await exchange.stream(text_chunk("Hi"), finish_chunk())

    command = "simulate", "s.py:online", "--seeds=8", "--jobs=2", "--no-faults"
    async with open_provider(handler) as provider:
        shell.env["OPENAI_BASE_URL"] = provider.url
        assert (await shell.run(*command, "--recording=r.jsonl", "--record")).status == 0
    assert len(provider.requests) == 1
    assert (await shell.run_forked(*command, ALONE, "--recording=r.jsonl")).status == 0
    failed = await shell.run_forked(
        "simulate", "s.py:online", "--sweep=cancel", ALONE, "--recording=r.jsonl"
    )
    assert (await replay(shell, failed)).endswith("--recording r.jsonl")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone.py:greet", "Cannot read gone.py"),
        ("s.py", "Name the scenario"),
        ("s.py:gret", "greet"),
        ("s.py:plain", "not async function"),
        ("s.py:two", "must take one argument"),
        ("exits.py:greet", "exits as it loads"),
        ("s.py:idle --sweep cancel", "Nothing was tried"),
        ("s.py:online", "--recording PATH --record"),
        ("s.py:greet --recording gone.jsonl", "no recording at"),
        ("s.py:greet --recording s.py --record", "not a recorded reply"),
        ("s.py:greet --record", "Add --recording"),
        ("s.py:greet --seed 1 --fault oops", "'oops' is not a fault"),
        ("s.py:greet --fault crash@x=runtime", "Add its --seed"),
        ("s.py:greet --seed 1 --fault crash@x=runtime --no-faults", "not both"),
        ("s.py:greet --seed 0 --seeds 2", "not both"),
        ("s.py:greet --sweep crash --seeds 2", "leave out --seeds"),
        ("s.py:greet --html gone/page.html", "no folder gone"),
        ("s.py:die", "A worker process died"),
    ],
)
async def test_what_cannot_be_simulated_is_one_clear_line(shell, arguments, message):
    shell.write("exits.py", "sys.exit(0)")
    result = await shell.run_forked("simulate", *arguments.split(), ALONE)
    assert (result.status, result.out) == (1, "")
    [line] = result.err.splitlines()
    assert message in line


async def test_no_seeds_is_no_success(shell):
    assert (await shell.run_forked("simulate", "s.py:greet", "--seeds", "0")).status == 2


async def test_a_file_that_raises_shows_its_own_traceback_once(shell):
    shell.write("bad.py", "1 / 0")
    result = await shell.run_forked("simulate", "bad.py:scenario", "--jobs=3")
    assert result.status == 1
    assert result.err.count("Traceback") == result.err.count("File ") == 1


async def stalled_workers(command):
    for _ in range(2):
        await command.err.expect("stalled ")
    workers = {int(pid) for pid in re.findall(r"stalled (\d+)", command.err.text)}
    assert len(workers) == 2
    return workers


def assert_gone(workers):
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)


async def test_ctrl_c_on_a_terminal_ends_every_worker(shell):
    async with shell.on_terminal("simulate", "s.py:stall", "--jobs=2") as command:
        workers = await stalled_workers(command)
        await command.type("\x03")
        result = await command.finish()
    assert result.status == 130
    assert "Traceback" not in result.out and "Warning" not in result.out
    assert_gone(workers)


async def test_ctrl_c_while_a_worker_boots(shell):
    boot = """
    import os, sys, threading
    if "--multiprocessing-fork" in sys.orig_argv:
        os.write(2, b"booting\\n")
        threading.Event().wait()
    """
    shell.write("site/sitecustomize.py", boot, prelude="")
    shell.env["PYTHONPATH"] = str(shell.folder / "site")
    async with shell.on_terminal("simulate", "s.py:greet") as command:
        await command.out.expect("booting")
        await command.type("\x03")
        result = await command.finish()
    assert (result.status, result.out.replace("^C", "")) == (130, "booting\n")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
async def test_a_signal_to_the_command_alone_ends_every_worker(shell, number, status):
    async with shell.start("simulate", "s.py:stall", "--jobs=2") as command:
        workers = await stalled_workers(command)
        command.process.send_signal(number)
        result = await command.finish()
    assert (result.status, result.out, len(result.err.splitlines())) == (status, "", 2)
    assert_gone(workers)


async def test_workers_do_not_outlive_a_command_that_is_killed(shell):
    async with shell.start("simulate", "s.py:stall", "--jobs=2") as command:
        await stalled_workers(command)
        command.process.kill()
        # The workers share the pipes, which therefore end only when the workers have.
        assert (await command.finish()).status == -signal.SIGKILL


@pytest.mark.parametrize("pick", [min, max])
async def test_a_worker_that_is_killed_ends_the_command_and_the_others(shell, pick):
    async with shell.start("simulate", "s.py:stall", "--jobs=2") as command:
        workers = await stalled_workers(command)
        os.kill(pick(workers), signal.SIGKILL)
        result = await command.finish()
    assert result.status == 1
    assert result.err.splitlines()[2:] == [result.err.splitlines()[-1]]
    assert "A worker process died" in result.err
    assert_gone(workers)


async def test_the_crowd_passes(shell):
    crowd = Path(__file__).parents[2] / "support" / "crowd.py"
    result = await shell.run_forked("simulate", f"{crowd}:scenario", "--seeds=10", ALONE)
    assert result.status == 0, result.out


@pytest.mark.parametrize("module", ["commands", "simulate.search"])
def test_only_workers_load_the_simulator(module):
    engine = "greenroom.simulation._engine"
    script = f"import sys, greenroom._cli.{module}; print({engine!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_worker_does_not_load_pytest():
    script = "import sys, greenroom._cli.simulate.worker; sys.exit('pytest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
