"""Runs a Python program in a process of its own, forked from one that has Greenroom loaded.

Most of a short program's time is otherwise spent on that import.
"""

import multiprocessing
import os
import runpy
import sys

import trio

_AFRESH = os.O_WRONLY | os.O_CREAT | os.O_TRUNC

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "greenroom._agent",
        "greenroom.actors._runtime.opening",
        "greenroom._cli.simulate.worker",
        "greenroom._cli.commands",
        "rich.progress",
    ]
)


async def run_program(program, variables):
    """Its exit status and its standard error. It runs in its own folder."""
    process = _PROCESSES.Process(target=_become, args=(program, variables))
    process.start()
    try:
        await trio.lowlevel.wait_readable(process.sentinel)
    except BaseException:
        process.kill()
        raise
    finally:
        process.join()
    return process.exitcode, program.with_suffix(".err").read_text("utf-8")


def _become(program, variables):
    os.chdir(program.parent)
    os.environ.update(variables)
    sys.path.insert(0, str(program.parent))
    sys.argv = [str(program)]
    for descriptor, suffix in [(1, ".out"), (2, ".err")]:
        os.dup2(os.open(program.with_suffix(suffix), _AFRESH), descriptor)
    runpy.run_path(str(program), run_name="__main__")
